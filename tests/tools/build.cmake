if(NOT TARGET kjit_command)
    list(FILTER suites EXCLUDE REGEX "/tests/tools/")
    return()
endif()

list(APPEND suites ${CMAKE_CURRENT_LIST_DIR}/command.c)
target_include_directories(kjit_test_support SYSTEM PUBLIC ${KJIT_JANSSON_INCLUDE_DIR})
target_link_libraries(kjit_test_support PUBLIC ${KJIT_jansson_ARCHIVE})

add_executable(kjit-test-application ${CMAKE_CURRENT_LIST_DIR}/application.c)
target_link_libraries(kjit-test-application PRIVATE kjit::kjit_static)

add_library(kjit_test_driver MODULE ${CMAKE_CURRENT_LIST_DIR}/three_gpus.c
                                    ${CMAKE_CURRENT_LIST_DIR}/three_gpus_rest.c)
target_include_directories(kjit_test_driver PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
set_target_properties(kjit_test_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/three-gpus)
