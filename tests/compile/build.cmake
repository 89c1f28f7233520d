list(APPEND suites ${CMAKE_CURRENT_LIST_DIR}/compiled.c)
