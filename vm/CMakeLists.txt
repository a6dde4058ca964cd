# The machine's loop and Eigen are compiled alone, so that no neighbour changes what is inlined there.
anfer_layer(vm PUBLIC anfer_optimizer PRIVATE $<BUILD_INTERFACE:anfer_eigen>
            APART linked.cc machine.cc kernels/gemm.cc)
