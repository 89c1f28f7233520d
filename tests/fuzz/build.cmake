# Each NAME_fuzz.c here is a libFuzzer target, which starts from the files in seeds/NAME/. With clang's
# AddressSanitizer, ctest runs each briefly from a fixed seed. For a longer run:
#     build/sanitize/bin/fuzz-NAME -max_total_time=600 SCRATCH-FOLDER tests/fuzz/seeds/NAME

file(GLOB fuzz_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*_fuzz.c)
if(NOT (CMAKE_C_COMPILER_ID STREQUAL "Clang" AND KJIT_SANITIZE MATCHES "address"))
    # Compiled all the same, so that they keep up with the library.
    add_library(kjit_fuzz_targets OBJECT ${fuzz_sources})
    target_link_libraries(kjit_fuzz_targets PRIVATE kjit_internal)
    target_include_directories(kjit_fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/tools)
    return()
endif()

# Counters alone, which cost the other tests little. Tracing comparisons would slow the emulator severalfold.
target_compile_options(kjit_objects PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)

foreach(source IN LISTS fuzz_sources)
    string(REGEX REPLACE ".*/(.*)_fuzz\\.c" "\\1" name ${source})
    add_executable(fuzz-${name} ${source})
    target_compile_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz-${name} PRIVATE kjit_internal)
    file(GLOB seeds CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_LIST_DIR} ${CMAKE_CURRENT_LIST_DIR}/seeds/${name}/*)
    list(JOIN seeds "," seeds)
    add_test(NAME fuzz/${name} WORKING_DIRECTORY ${CMAKE_CURRENT_LIST_DIR}
             COMMAND fuzz-${name} -seed=1 -runs=20000 -max_total_time=3 -timeout=60 -verbosity=0
                     -artifact_prefix=${PROJECT_BINARY_DIR}/fuzz-${name}- -seed_inputs=${seeds})
endforeach()
target_sources(fuzz-vary PRIVATE ${PROJECT_SOURCE_DIR}/tools/frame/vary.c)
target_include_directories(fuzz-vary PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_sources(fuzz-bindings_header PRIVATE ${PROJECT_SOURCE_DIR}/tools/bindings/header_reader.c)
target_include_directories(fuzz-bindings_header PRIVATE ${PROJECT_SOURCE_DIR}/tools)
