list(APPEND suites ${CMAKE_CURRENT_LIST_DIR}/fake_driver.c)
