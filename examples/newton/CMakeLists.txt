# Static archives, where there are any, keep the program to one file.
find_path(KJIT_PNG_INCLUDE_DIR png.h)
find_library(KJIT_png_ARCHIVE NAMES libpng16.a png16)
find_library(KJIT_z_ARCHIVE NAMES libz.a z)
if(NOT TARGET kjit::command OR NOT KJIT_PNG_INCLUDE_DIR OR NOT KJIT_png_ARCHIVE OR NOT KJIT_z_ARCHIVE)
    kjit_leave_out_example(newton "libpng and the kjit command")
    return()
endif()

add_executable(example_newton newton.c)
kjit_add_module(example_newton SOURCES newton.cu ARCHS 80 90 WITH_SOURCE)
target_link_libraries(example_newton PRIVATE kjit::kjit_static ${KJIT_png_ARCHIVE} ${KJIT_z_ARCHIVE} m)
target_include_directories(example_newton SYSTEM PRIVATE ${KJIT_PNG_INCLUDE_DIR})
set_target_properties(example_newton PROPERTIES OUTPUT_NAME newton
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples/bin)
kjit_strict(example_newton)

if(KJIT_BUILD_TESTS)
    kjit_device_test(examples/newton $<TARGET_FILE:example_newton> --check)
else()
    # Embedding needs a CUDA toolkit, and the rest of kjit builds without one.
    set_target_properties(example_newton PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
