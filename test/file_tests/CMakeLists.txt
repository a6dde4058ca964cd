# Runs every .anf file beneath test/. `file_test --update` rewrites their EXPECT lines.
anfer_test(file *.cc anfer_formats anfer_vm TBB::tbb)
target_compile_definitions(file_test PRIVATE ANFER_TEST_FOLDER="${PROJECT_SOURCE_DIR}/test")
