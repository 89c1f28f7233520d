list(APPEND suites ${CMAKE_CURRENT_LIST_DIR}/compiled.c)

# The sweep joins the program in which allocations can be made to fail; see tests/cache.
set(sweep ${CMAKE_CURRENT_LIST_DIR}/faults_test.c)
list(REMOVE_ITEM suites ${sweep})
target_sources(kjit-fault-tests PRIVATE ${sweep} ${CMAKE_CURRENT_LIST_DIR}/compiled.c)
set_property(SOURCE ${sweep} APPEND PROPERTY COMPILE_DEFINITIONS SUITE="compile/faults")
add_test(NAME compile/faults COMMAND kjit-fault-tests --on host compile/faults)
