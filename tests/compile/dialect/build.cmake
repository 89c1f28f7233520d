# Allocations can be made to fail only in the program that tests/cache makes.
set(sweep ${CMAKE_CURRENT_LIST_DIR}/faults_test.c)
list(REMOVE_ITEM suites ${sweep})
target_sources(kjit-fault-tests PRIVATE ${sweep})
set_property(SOURCE ${sweep} APPEND PROPERTY COMPILE_DEFINITIONS SUITE="compile/dialect/faults")
add_test(NAME compile/dialect/faults COMMAND kjit-fault-tests --on host compile/dialect/faults)
