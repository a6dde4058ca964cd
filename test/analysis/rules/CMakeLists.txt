anfer_test(rules *.cc anfer_analysis)
