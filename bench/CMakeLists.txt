function(kjit_benchmark source folder)
    cmake_path(GET source STEM name)
    add_executable(bench_${name} ${source})
    set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name}
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
    target_link_libraries(bench_${name} PRIVATE kjit::kjit m Threads::Threads ${CMAKE_DL_LIBS})
    kjit_strict(bench_${name})
endfunction()

# Each .c file here is one benchmark, and run.py runs them all.
file(GLOB programs CONFIGURE_DEPENDS *.c)
foreach(program IN LISTS programs)
    kjit_benchmark(${program} bin)
endforeach()

target_compile_definitions(bench_specialize PRIVATE BENCH_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

kjit_benchmark(peers/algorithms.c peers)
kjit_benchmark(peers/first_load.c peers)
kjit_benchmark(peers/gemm_race.c peers)
kjit_benchmark(peers/replay.c peers)

# These use the library's own headers: to time stores and scans by themselves, and to find NVRTC.
set_property(TARGET bench_cache bench_compile bench_scaling PROPERTY LINK_LIBRARIES kjit_internal)
target_compile_definitions(bench_bounds PRIVATE BENCH_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
