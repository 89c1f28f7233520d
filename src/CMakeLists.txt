# A single header that is compiled in, so users of kjit do not need it.
find_path(KJIT_XXHASH_INCLUDE_DIR xxhash.h)
if(NOT KJIT_XXHASH_INCLUDE_DIR)
    message(FATAL_ERROR "kjit needs xxhash.h. On Debian or Ubuntu: apt install libxxhash-dev")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/compile/(worker_main|remote/program)\\.c$")
add_library(kjit_objects OBJECT ${sources})
set_target_properties(kjit_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(kjit_objects PRIVATE ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(kjit_objects SYSTEM PRIVATE ${KJIT_XXHASH_INCLUDE_DIR})
kjit_strict(kjit_objects)
# Calls within the library go straight to their function, which a launch's time shows.
target_compile_options(kjit_objects PRIVATE -fno-semantic-interposition -fno-plt)

# A folder that needs more than its .c files compiled says so in a build.cmake.
file(GLOB_RECURSE folder_rules CONFIGURE_DEPENDS */build.cmake)
foreach(rules IN LISTS folder_rules)
    include(${rules})
endforeach()

add_library(kjit SHARED $<TARGET_OBJECTS:kjit_objects> $<TARGET_OBJECTS:kjit_worker_data>)
add_library(kjit_static STATIC $<TARGET_OBJECTS:kjit_objects> $<TARGET_OBJECTS:kjit_worker_data>)
set_target_properties(kjit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(kjit_static PROPERTIES OUTPUT_NAME kjit)
foreach(library kjit kjit_static)
    add_library(kjit::${library} ALIAS ${library})
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
endforeach()

# For the command and the tests, which see the library's own headers too.
add_library(kjit_internal INTERFACE)
target_include_directories(kjit_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kjit_internal INTERFACE kjit_static)
