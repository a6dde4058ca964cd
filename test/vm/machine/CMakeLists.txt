anfer_test(machine_engine *.cc anfer_formats anfer_vm)
