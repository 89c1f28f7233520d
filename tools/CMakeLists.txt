# jansson is linked statically, so that the command can be copied to a machine that lacks it.
find_path(KJIT_JANSSON_INCLUDE_DIR jansson.h)
find_library(KJIT_jansson_ARCHIVE NAMES libjansson.a jansson)
if(NOT KJIT_JANSSON_INCLUDE_DIR OR NOT KJIT_jansson_ARCHIVE)
    message(FATAL_ERROR "The kjit command needs jansson. On Debian or Ubuntu: apt install libjansson-dev")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c frame/*.c testing/*.c)
add_executable(kjit_command ${sources})
add_executable(kjit::command ALIAS kjit_command)
set_target_properties(kjit_command PROPERTIES OUTPUT_NAME kjit)
target_include_directories(kjit_command PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(kjit_command SYSTEM PRIVATE ${KJIT_JANSSON_INCLUDE_DIR})
target_link_libraries(kjit_command PRIVATE kjit_internal ${KJIT_jansson_ARCHIVE})
kjit_strict(kjit_command)

include(bindings/build.cmake)
set_source_files_properties(bindings/device_code.c PROPERTIES COMPILE_OPTIONS $<$<C_COMPILER_ID:GNU>:-Wno-format-overflow>)
