anfer_layer(analysis PUBLIC anfer_ir PRIVATE TBB::tbb APART dialects/linked.cc)
anfer_inline_freely(anfer_analysis)
# Tracing comparisons helps to guess a parser's words, and here would only halve the speed.
anfer_guide_fuzzer(anfer_analysis -fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth)
