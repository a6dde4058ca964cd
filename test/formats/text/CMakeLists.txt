anfer_test(text *.cc anfer_formats)
