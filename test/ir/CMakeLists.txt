anfer_test(ir *.cc anfer_ir)
