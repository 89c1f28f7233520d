kjit_example(assembled assembled.c)
if(KJIT_BUILD_TESTS)
    kjit_device_test(examples/assembled $<TARGET_FILE:example_assembled>)
endif()
