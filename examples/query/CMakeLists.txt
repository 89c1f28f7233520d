kjit_example(query query.c)
if(KJIT_BUILD_TESTS)
    kjit_device_test(examples/query $<TARGET_FILE:example_query>)
endif()
