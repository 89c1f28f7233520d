list(APPEND suites ${CMAKE_CURRENT_LIST_DIR}/toolkits.c ${CMAKE_CURRENT_LIST_DIR}/values.c)
