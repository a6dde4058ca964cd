anfer_layer(formats PUBLIC anfer_analysis $<BUILD_INTERFACE:anfer_protozero>
            PRIVATE $<BUILD_INTERFACE:anfer_json> Minizip::Minizip)
anfer_inline_freely(anfer_formats)
anfer_guide_fuzzer(anfer_formats)
