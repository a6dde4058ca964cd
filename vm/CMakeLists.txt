anfer_layer(vm PUBLIC anfer_optimizer PRIVATE $<BUILD_INTERFACE:anfer_eigen>)
