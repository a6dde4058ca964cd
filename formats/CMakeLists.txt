anfer_layer(formats PUBLIC anfer_analysis
            PRIVATE $<BUILD_INTERFACE:anfer_protozero> $<BUILD_INTERFACE:anfer_json>)
anfer_guide_fuzzer(anfer_formats)
