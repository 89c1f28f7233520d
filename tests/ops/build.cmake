# The sweep joins the program in which allocations can be made to fail; see tests/cache.
set(sweep ${CMAKE_CURRENT_LIST_DIR}/faults_test.c)
list(REMOVE_ITEM suites ${sweep})
target_sources(kjit-fault-tests PRIVATE ${sweep})
set_property(SOURCE ${sweep} APPEND PROPERTY COMPILE_DEFINITIONS SUITE="ops/faults")
add_test(NAME ops/faults:emulator COMMAND kjit-fault-tests --on emulator ops/faults)
