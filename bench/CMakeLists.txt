# Each .c file here is one benchmark.
file(GLOB programs CONFIGURE_DEPENDS *.c)
foreach(program IN LISTS programs)
    cmake_path(GET program STEM name)
    add_executable(bench_${name} ${program})
    set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name}
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
    target_link_libraries(bench_${name} PRIVATE kjit::kjit m Threads::Threads ${CMAKE_DL_LIBS})
    kjit_strict(bench_${name})
endforeach()
