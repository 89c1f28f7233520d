# kjit_add_module_tests(SOURCES file... [OPTIONS option...] [DEVICE device] [PREFIX prefix])
#
# Adds a ctest test for each file, named by the prefix and the file's stem, that runs its KJIT_TESTs.
# DEVICE is as `kjit test --device` takes it. Without it, KJIT_DEVICE decides when ctest runs, or else `auto`.
function(kjit_add_module_tests)
    cmake_parse_arguments(PARSE_ARGV 0 arg "" "DEVICE;PREFIX" "SOURCES;OPTIONS")
    if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES)
        message(FATAL_ERROR "usage: kjit_add_module_tests(SOURCES file... [OPTIONS option...] [DEVICE device] [PREFIX prefix])")
    endif()
    if(NOT TARGET kjit::command)
        message(FATAL_ERROR "kjit_add_module_tests needs the kjit command, and KJIT_BUILD_COMMAND is off")
    endif()
    if(DEFINED arg_DEVICE)
        list(APPEND arg_OPTIONS --device "${arg_DEVICE}")
    endif()
    foreach(source IN LISTS arg_SOURCES)
        cmake_path(ABSOLUTE_PATH source NORMALIZE)
        cmake_path(GET source STEM LAST_ONLY stem)
        add_test(NAME "${arg_PREFIX}${stem}" COMMAND "$<TARGET_FILE:kjit::command>" test "${source}" ${arg_OPTIONS}
                 WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" COMMAND_EXPAND_LISTS)
    endforeach()
endfunction()
