foreach(helper answers forms kernels operands)
    list(APPEND suites ${CMAKE_CURRENT_LIST_DIR}/${helper}.c)
endforeach()
