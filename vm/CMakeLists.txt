# In a large translation unit GCC stops inlining early, which would slow the machine's loop and Eigen.
anfer_layer(vm PUBLIC anfer_optimizer PRIVATE $<BUILD_INTERFACE:anfer_eigen>
            APART machine.cc kernels/gemm.cc)
