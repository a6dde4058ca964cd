anfer_test(ranges *.cc anfer::compile)
