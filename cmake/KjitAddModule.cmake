# kjit_add_module(<target> SOURCES <file>...
#                 [ARCHS <arch>...] [OPTIONS <option>...] [INCLUDE_DIRECTORIES <folder>...]
#                 [INSTANTIATE <kernel>...] [SHARED_HEADERS <header>...] [PREFIX_TYPES] [NAME <name>]
#                 [WITH_SOURCE])
#
# Builds each source into <target> with `kjit embed`, and puts its bindings on the include path as
# NAME.kjit.h. NAME is the file's stem unless it is given. An arch is sm_90, compute_80 or a bare 90.
# Call it in the folder that creates <target>, and link that with kjit::kjit or kjit::kjit_static.

cmake_policy(PUSH)
cmake_policy(VERSION 3.22)

function(kjit_add_module target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "PREFIX_TYPES;WITH_SOURCE" NAME
                          "SOURCES;ARCHS;OPTIONS;INCLUDE_DIRECTORIES;INSTANTIATE;SHARED_HEADERS")
    set(call "kjit_add_module(${target})")
    if(DEFINED arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "${call}: unexpected ${arg_UNPARSED_ARGUMENTS}")
    endif()
    list(LENGTH arg_SOURCES count)
    if(count EQUAL 0 OR (DEFINED arg_NAME AND count GREATER 1))
        message(FATAL_ERROR "${call} needs SOURCES, and just one of them with NAME")
    endif()
    if(NOT TARGET kjit::command)
        message(FATAL_ERROR "${call} needs the kjit command, and KJIT_BUILD_COMMAND is off")
    endif()
    # CMake gives a custom command only to the targets of its own folder.
    get_target_property(home ${target} SOURCE_DIR)
    if(NOT home STREQUAL CMAKE_CURRENT_SOURCE_DIR)
        message(FATAL_ERROR "${call} must be called in ${home}, which creates the target")
    endif()

    set(flags "")
    list(TRANSFORM arg_ARCHS REPLACE "^([0-9]+[af]?)-virtual$" "compute_\\1")
    list(TRANSFORM arg_ARCHS REPLACE "^([0-9]+[af]?)(-real)?$" "sm_\\1")
    foreach(arch IN LISTS arg_ARCHS)
        list(APPEND flags --arch ${arch})
    endforeach()
    foreach(kernel IN LISTS arg_INSTANTIATE)
        list(APPEND flags --instantiate "${kernel}")
    endforeach()
    foreach(header IN LISTS arg_SHARED_HEADERS)
        cmake_path(ABSOLUTE_PATH header NORMALIZE)
        list(APPEND flags --shared "${header}")
    endforeach()
    foreach(folder IN LISTS arg_INCLUDE_DIRECTORIES)
        cmake_path(ABSOLUTE_PATH folder NORMALIZE)
        list(APPEND flags "-I${folder}")
    endforeach()
    if(arg_PREFIX_TYPES)
        list(APPEND flags --prefix-types)
    endif()
    if(arg_WITH_SOURCE)
        list(APPEND flags --with-source)
    endif()

    set(ending cpp)
    if(CMAKE_C_COMPILER_LOADED)
        set(ending c)
    endif()
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.kjit")
    foreach(source IN LISTS arg_SOURCES)
        cmake_path(ABSOLUTE_PATH source NORMALIZE)
        cmake_path(GET source STEM LAST_ONLY name)
        if(DEFINED arg_NAME)
            set(name "${arg_NAME}")
        endif()
        string(MAKE_C_IDENTIFIER "${name}" identifier)
        get_property(taken TARGET ${target} PROPERTY KJIT_MODULES)
        if(identifier IN_LIST taken OR name MATCHES "/")
            message(FATAL_ERROR "${call}: ${source} cannot be called ${name}; give it another NAME")
        endif()
        set_property(TARGET ${target} APPEND PROPERTY KJIT_MODULES ${identifier})
        set(stem "${folder}/${name}.kjit")
        add_custom_command(
            OUTPUT "${stem}.${ending}" "${stem}.h"
            COMMAND ${CMAKE_COMMAND} -E make_directory "${folder}"
            COMMAND $<TARGET_FILE:kjit::command> embed "${source}" --name "${name}" --output "${stem}.${ending}"
                    --header "${stem}.h" --depfile "${stem}.d" ${flags} ${arg_OPTIONS}
            DEPENDS "${source}" kjit::command
            DEPFILE "${stem}.d"
            WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
            COMMENT "Embedding the kjit module ${identifier}"
            VERBATIM COMMAND_EXPAND_LISTS)
        target_sources(${target} PRIVATE "${stem}.${ending}" "${stem}.h")
    endforeach()
    target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
endfunction()

cmake_policy(POP)
