# jansson is linked statically, so that the command can be copied to a machine that lacks it.
find_path(KJIT_JANSSON_INCLUDE_DIR jansson.h)
find_library(KJIT_jansson_ARCHIVE NAMES libjansson.a jansson)
if(NOT KJIT_JANSSON_INCLUDE_DIR OR NOT KJIT_jansson_ARCHIVE)
    message(FATAL_ERROR "The kjit command needs jansson. On Debian or Ubuntu: apt install libjansson-dev")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c frame/*.c testing/*.c tuning/*.c)
add_executable(kjit_command ${sources})
add_executable(kjit::command ALIAS kjit_command)
set_target_properties(kjit_command PROPERTIES OUTPUT_NAME kjit)
target_include_directories(kjit_command PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(kjit_command SYSTEM PRIVATE ${KJIT_JANSSON_INCLUDE_DIR})
target_link_libraries(kjit_command PRIVATE kjit_internal ${KJIT_jansson_ARCHIVE})
kjit_strict(kjit_command)

# The command writes its own man page and completions, which takes a machine that can run it.
function(kjit_install_output file folder)
    add_custom_command(OUTPUT ${file} COMMAND kjit_command ${ARGN} > ${file}.tmp
                       COMMAND ${CMAKE_COMMAND} -E rename ${file}.tmp ${file} DEPENDS kjit_command)
    target_sources(kjit_manual PRIVATE ${file})
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file} DESTINATION ${folder})
endfunction()

if(KJIT_INSTALL AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
    add_custom_target(kjit_manual ALL)
    kjit_install_output(kjit.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
    kjit_install_output(kjit.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
    kjit_install_output(_kjit ${CMAKE_INSTALL_DATADIR}/zsh/site-functions completion zsh)
    kjit_install_output(kjit.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completion fish)
endif()

include(bindings/build.cmake)
