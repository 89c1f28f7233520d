# The Python package: one extension on the stable ABI, with the library linked in. pip installs it, through
# scikit-build-core. Any other build lays it out in python/ of the build folder, for the tests.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
add_library(kjit_python_objects OBJECT ${sources})
set_target_properties(kjit_python_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_compile_definitions(kjit_python_objects PRIVATE Py_LIMITED_API=0x030b0000 PY_SSIZE_T_CLEAN)
target_link_libraries(kjit_python_objects PUBLIC kjit_static PRIVATE Python::Module)
kjit_strict(kjit_python_objects)

add_library(kjit_python MODULE)
set_target_properties(kjit_python PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
                                             LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/kjit)
target_link_libraries(kjit_python PRIVATE kjit_python_objects)
# So that another copy of the library in the process is not mixed with this one.
target_link_options(kjit_python PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
    install(TARGETS kjit_python LIBRARY DESTINATION kjit)
    install(TARGETS kjit_command RUNTIME DESTINATION kjit/bin)
else()
    file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} kjit/*.*)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/kjit)
    foreach(file IN LISTS files)
        file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
    endforeach()
endif()
