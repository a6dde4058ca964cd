anfer_test(api *.cc anfer::compile TBB::tbb)
target_compile_definitions(api_test PRIVATE ANFER_EXAMPLE="${PROJECT_SOURCE_DIR}/examples/encoder.onnx")
anfer_shorten_if_slow(api)
