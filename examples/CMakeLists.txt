# Each .c file here is a program that checks its own result, and the tests run it on both devices.
# An example that needs more has a folder with a CMakeLists.txt.

function(kjit_example name)
    add_executable(example_${name} ${ARGN})
    set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples/bin)
    target_compile_definitions(example_${name} PRIVATE EXAMPLE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
    target_link_libraries(example_${name} PRIVATE kjit::kjit m)
    kjit_strict(example_${name})
endfunction()

macro(kjit_leave_out_example name need)
    message(STATUS "Leaving out the example ${name}, which needs ${need}")
    if(KJIT_BUILD_TESTS)
        kjit_skipped_test(examples/${name} "${need}")
    endif()
endmacro()

file(GLOB programs CONFIGURE_DEPENDS *.c)
foreach(program IN LISTS programs)
    cmake_path(GET program STEM name)
    kjit_example(${name} ${program})
    if(KJIT_BUILD_TESTS)
        kjit_device_test(examples/${name} $<TARGET_FILE:example_${name}>)
    endif()
endforeach()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
    cmake_path(GET folder PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
