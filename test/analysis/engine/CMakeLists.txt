anfer_test(engine *.cc anfer_formats TBB::tbb)
