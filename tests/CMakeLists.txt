# Every tests/FOLDER/NAME_test.c is a Check suite named FOLDER/NAME, linked into one program.
# A folder that needs more, such as a program of its own, says so in a build.cmake.

enable_language(CXX)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CHECK REQUIRED check)

# Linked statically, so that the tests can be copied to a machine that has a GPU and little else.
set(check_libraries "")
foreach(name IN LISTS CHECK_STATIC_LIBRARIES)
    if(name MATCHES "check|subunit")
        find_library(KJIT_${name}_ARCHIVE NAMES lib${name}.a ${name} HINTS ${CHECK_LIBRARY_DIRS} REQUIRED)
        list(APPEND check_libraries ${KJIT_${name}_ARCHIVE})
    endif()
endforeach()

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(kjit_test_support OBJECT ${support})
target_include_directories(kjit_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${CHECK_INCLUDE_DIRS})
target_compile_definitions(kjit_test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                    BINARY_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(kjit_test_support PUBLIC kjit_internal ${check_libraries} m rt Threads::Threads)

# Runs a command only where there is a GPU. Elsewhere it is skipped, or fails if KJIT_REQUIRE_GPU=1.
function(kjit_gpu_test name)
    add_test(NAME ${name}:gpu COMMAND kjit-tests --on gpu --exec ${ARGN})
    set_tests_properties(${name}:gpu PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu
                         ENVIRONMENT KJIT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

# Runs a command on the emulator and on a GPU.
function(kjit_device_test name)
    add_test(NAME ${name}:emulator COMMAND kjit-tests --on emulator --exec ${ARGN})
    set_tests_properties(${name}:emulator PROPERTIES ENVIRONMENT KJIT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
    kjit_gpu_test(${name} ${ARGN})
endfunction()

# Stands for a test whose program could not be built.
function(kjit_skipped_test name need)
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped, since it needs ${need}")
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endfunction()

# Builds suites into `program`, and registers each with ctest once for each place its tests run.
function(kjit_test_program program)
    add_executable(${program} ${ARGN})
    target_link_libraries(${program} PRIVATE kjit_test_support)
    foreach(source IN LISTS ARGN)
        if(NOT source MATCHES "^${PROJECT_SOURCE_DIR}/tests/(.*)_test\\.c(pp)?$")
            continue()
        endif()
        set(suite ${CMAKE_MATCH_1})
        set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS SUITE="${suite}")
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
        file(STRINGS ${source} tests REGEX "^[A-Z_]*TEST(_EACH)?\\(")
        file(STRINGS ${source} label REGEX "pthread_create" LIMIT_COUNT 1)
        if(label)
            set(label threads)
        elseif(suite MATCHES "^compile/nvcc/(meaning|macros|preprocessor|programs|standins)")
            set(label slow) # Their time is nvcc's, so the sanitizers would learn little from them.
        endif()
        if(tests MATCHES "(^|;)TEST")
            add_test(NAME ${suite} COMMAND ${program} --on host ${suite})
            set_tests_properties(${suite} PROPERTIES SKIP_RETURN_CODE 77 LABELS "${label}")
        endif()
        if(tests MATCHES "(^|;)(DEVICE|EMULATOR)_TEST")
            add_test(NAME ${suite}:emulator COMMAND ${program} --on emulator ${suite})
            set_tests_properties(${suite}:emulator PROPERTIES SKIP_RETURN_CODE 77 LABELS "${label}")
        endif()
        if(tests MATCHES "(^|;)(DEVICE|GPU)_TEST")
            add_test(NAME ${suite}:gpu COMMAND ${program} --on gpu ${suite})
            set_tests_properties(${suite}:gpu PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu)
        endif()
    endforeach()
endfunction()

# A build.cmake may add helper files to `suites`, or take out a suite that it builds itself.
file(GLOB_RECURSE suites CONFIGURE_DEPENDS *_test.c *_test.cpp)
file(GLOB_RECURSE folder_rules CONFIGURE_DEPENDS */build.cmake)
foreach(rules IN LISTS folder_rules)
    include(${rules})
endforeach()
kjit_test_program(kjit-tests ${suites})
