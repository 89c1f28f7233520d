list(APPEND suites ${CMAKE_CURRENT_LIST_DIR}/fixture.c)

# The sweeps are a program of their own, in which the library's calls to libc go through faults.c.
set(fault_suite ${CMAKE_CURRENT_LIST_DIR}/faults_test.c)
list(REMOVE_ITEM suites ${fault_suite} ${PROJECT_SOURCE_DIR}/tests/launch/allocation_test.c)
kjit_test_program(kjit-fault-tests ${fault_suite} ${CMAKE_CURRENT_LIST_DIR}/faults.c ${CMAKE_CURRENT_LIST_DIR}/fixture.c
                  ${PROJECT_SOURCE_DIR}/tests/launch/allocation_test.c ${PROJECT_SOURCE_DIR}/tests/device/cuda/fake_driver.c)
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/faults.c wrapped REGEX "^WRAP_[A-Z]+\\(")
list(TRANSFORM wrapped REPLACE "^WRAP_[A-Z]+\\(([a-z0-9_]+),.*" "\\1")
list(FILTER wrapped INCLUDE REGEX "^[a-z0-9_]+$")
foreach(function IN LISTS wrapped ITEMS realloc posix_memalign free open openat close kjit_compile_in_worker)
    target_link_options(kjit-fault-tests PRIVATE -Wl,--wrap=${function})
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/faults.c)

# Moves a later folder's suite, which runs on the emulator, into that program.
macro(kjit_sweep_suite suite)
    set(sweep ${PROJECT_SOURCE_DIR}/tests/${suite}_test.c)
    list(REMOVE_ITEM suites ${sweep})
    target_sources(kjit-fault-tests PRIVATE ${sweep})
    set_property(SOURCE ${sweep} APPEND PROPERTY COMPILE_DEFINITIONS SUITE="${suite}")
    add_test(NAME ${suite}:emulator COMMAND kjit-fault-tests --on emulator ${suite})
endmacro()
