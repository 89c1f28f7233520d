# Built only where the toolkit has the CUDA runtime and cuBLAS. It needs a real GPU.
find_package(CUDAToolkit QUIET)
if(NOT TARGET CUDA::cublas OR NOT TARGET CUDA::cudart)
    kjit_leave_out_example(cublas "cuBLAS and the CUDA runtime")
    return()
endif()

kjit_example(cublas cublas.c)
target_link_libraries(example_cublas PRIVATE CUDA::cublas CUDA::cudart)
if(KJIT_BUILD_TESTS)
    kjit_gpu_test(examples/cublas $<TARGET_FILE:example_cublas>)
endif()
