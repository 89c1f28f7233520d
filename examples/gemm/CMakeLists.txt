kjit_example(gemm gemm.c)
if(KJIT_BUILD_TESTS)
    kjit_gpu_test(examples/gemm $<TARGET_FILE:example_gemm> 1024 8)
endif()
