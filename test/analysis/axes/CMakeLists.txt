anfer_test(axes *.cc anfer_vm)
