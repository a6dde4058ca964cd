anfer_layer(formats PUBLIC anfer_analysis
            PRIVATE $<BUILD_INTERFACE:anfer_protozero> $<BUILD_INTERFACE:anfer_json>)
