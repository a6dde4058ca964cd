anfer_test(random_programs *.cc anfer_formats anfer_vm anfer::compile)
