anfer_layer(analysis PUBLIC anfer_ir PRIVATE TBB::tbb)
anfer_guide_fuzzer(anfer_analysis)
