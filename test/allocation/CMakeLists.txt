# A program of its own, since it replaces operator new. ThreadSanitizer's cannot be replaced.
if(NOT ANFER_SANITIZE MATCHES thread)
  anfer_test(allocation *.cc anfer::infer)
  target_compile_definitions(allocation_test PRIVATE ANFER_ROOT="${PROJECT_SOURCE_DIR}")
endif()
