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
if(KJIT_SANITIZE)
    # The interpreter has no sanitizer of its own, and frees little as it exits.
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
                    OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND environment LD_PRELOAD=${runtime} ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc)
endif()
file(GLOB files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/test_*.py)
foreach(file IN LISTS files)
    string(REGEX REPLACE ".*/test_(.*)\\.py" "python/\\1" name ${file})
    set(pytest ${Python_EXECUTABLE} -m pytest -q -rs -p kjit.pytest_plugin -p no:cacheprovider ${file})
    # pytest gives 5 where it has run no test, as for want of PyTorch.
    add_test(NAME ${name} COMMAND ${pytest} -k "not gpu")
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 5)
    if(name MATCHES "torch|manual")
        set_tests_properties(${name} PROPERTIES LABELS slow) # Their time is PyTorch's.
    endif()
    if(name MATCHES "manual|process|streams")
        continue() # They have no test for a GPU.
    endif()
    add_test(NAME ${name}:gpu COMMAND kjit-tests --on gpu --exec ${pytest} -k gpu)
    set_tests_properties(${name}:gpu PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 LABELS gpu)
endforeach()
