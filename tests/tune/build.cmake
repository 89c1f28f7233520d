list(APPEND suites ${CMAKE_CURRENT_LIST_DIR}/fixture.c)
