# How kjit's own code is compiled. None of it reaches a project that uses kjit.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
add_compile_options(-Wall -Wextra $<$<BOOL:${KJIT_WERROR}>:-Werror>)

if(KJIT_SANITIZE)
    add_compile_definitions(KJIT_SANITIZE)
    add_compile_options(-fsanitize=${KJIT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${KJIT_SANITIZE})
endif()

# The warnings that the source is held to, and the tests are not.
function(kjit_strict target)
    target_compile_options(${target} PRIVATE -pedantic -Wconversion -Wshadow -Wformat=2 -Wundef
                           -Wstrict-prototypes -Wmissing-prototypes)
endfunction()
