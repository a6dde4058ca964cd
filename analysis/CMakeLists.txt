anfer_layer(analysis PUBLIC anfer_ir PRIVATE TBB::tbb)
