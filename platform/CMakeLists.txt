# windows.h defines macros that must reach no other source.
anfer_layer(platform PUBLIC absl::function_ref absl::int128 PRIVATE TBB::tbb ${CMAKE_DL_LIBS}
            APART windows.cc)
