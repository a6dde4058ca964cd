anfer_layer(ir PUBLIC anfer_platform absl::flat_hash_map absl::flat_hash_set absl::inlined_vector
            absl::strings fmt::fmt)
anfer_inline_freely(anfer_ir)
anfer_guide_fuzzer(anfer_ir)
