foreach(helper answers forms kernels operands recording)
    list(APPEND suites ${CMAKE_CURRENT_LIST_DIR}/${helper}.c)
endforeach()
