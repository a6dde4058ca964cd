anfer_layer(formats PUBLIC anfer_analysis $<BUILD_INTERFACE:anfer_protozero>
            PRIVATE $<BUILD_INTERFACE:anfer_json>)
anfer_guide_fuzzer(anfer_formats)
