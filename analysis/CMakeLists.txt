anfer_layer(analysis PUBLIC anfer_ir APART dialects/linked.cc)
anfer_inline_freely(anfer_analysis)
# GCC takes the move of an empty absl::InlinedVector, such as a scalar's shape, for a faulty read.
target_compile_options(anfer_analysis PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized>)
# Tracing comparisons helps to guess a parser's words, and here would only halve the speed.
anfer_guide_fuzzer(anfer_analysis -fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth)
