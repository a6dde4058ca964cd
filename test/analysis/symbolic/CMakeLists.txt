anfer_test(symbolic *.cc anfer_analysis)
