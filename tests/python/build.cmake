if(NOT KJIT_BUILD_PYTHON)
    kjit_skipped_test(python "-DKJIT_BUILD_PYTHON=ON")
    return()
endif()
find_package(Python REQUIRED COMPONENTS Interpreter)

# The extension again, over the substitute driver.
add_library(kjit_python_fake MODULE ${CMAKE_CURRENT_LIST_DIR}/fake_gpu.c device/cuda/fake_driver.c)
target_include_directories(kjit_python_fake PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${CHECK_INCLUDE_DIRS})
target_link_libraries(kjit_python_fake PRIVATE kjit_python_objects kjit_internal)

set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python PYTHONDONTWRITEBYTECODE=1 PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
                KJIT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache FAKE_CORE=$<TARGET_FILE:kjit_python_fake>)
file(GLOB files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/test_*.py)
foreach(file IN LISTS files)
    string(REGEX REPLACE ".*/test_(.*)\\.py" "python/\\1" name ${file})
    set(pytest ${Python_EXECUTABLE} -m pytest -q -rs -p kjit.pytest_plugin -p no:cacheprovider ${file})
    # pytest gives 5 where it has run no test, as for want of PyTorch.
    add_test(NAME ${name} COMMAND ${pytest} -k "not gpu")
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 5)
    add_test(NAME ${name}:gpu COMMAND kjit-tests --on gpu --exec ${pytest} -k gpu)
    set_tests_properties(${name}:gpu PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 LABELS gpu
                                                SKIP_REGULAR_EXPRESSION "^[^p]*deselected in")
endforeach()
