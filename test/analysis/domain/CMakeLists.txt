anfer_test(domain *.cc anfer_analysis)
