anfer_test(platform *.cc anfer::infer)
target_compile_definitions(platform_test PRIVATE ANFER_EXAMPLE="${PROJECT_SOURCE_DIR}/examples/encoder.onnx")
if(ANFER_BUILD_CLI)
  # The command gets a name that no ANSI code page can spell.
  set(name ${CMAKE_CURRENT_BINARY_DIR}/модель-模型.onnx)
  file(COPY_FILE ${PROJECT_SOURCE_DIR}/examples/encoder.onnx ${name})
  add_test(NAME wide_arguments COMMAND anfer infer ${name})
endif()
