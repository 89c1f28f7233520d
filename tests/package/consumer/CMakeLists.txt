# A project outside the checkout. It takes kjit from KJIT_GIT_URL if that is given, else from find_package.
cmake_minimum_required(VERSION 3.22)
project(consumer C)

if(KJIT_GIT_URL)
    include(FetchContent)
    FetchContent_Declare(kjit GIT_REPOSITORY ${KJIT_GIT_URL} GIT_TAG main)
    FetchContent_MakeAvailable(kjit)
else()
    find_package(kjit 0.1 REQUIRED)
endif()

add_executable(scale scale.c)
target_link_libraries(scale PRIVATE kjit::kjit)
add_executable(scale_static scale.c)
target_link_libraries(scale_static PRIVATE kjit::kjit_static)
