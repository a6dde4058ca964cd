anfer_test(core *.cc anfer::core)
