anfer_layer(vm PUBLIC anfer_analysis $<TARGET_NAME_IF_EXISTS:anfer_optimizer>
            PRIVATE $<BUILD_INTERFACE:anfer_eigen>)
