# kjit header and kjit embed read DWARF with elfutils. It is linked statically, so that the command can be
# copied to a machine that lacks it.
find_path(KJIT_LIBDW_INCLUDE_DIR elfutils/libdw.h)
foreach(name dw elf z)
    find_library(KJIT_${name}_ARCHIVE NAMES lib${name}.a ${name})
    if(NOT KJIT_${name}_ARCHIVE OR NOT KJIT_LIBDW_INCLUDE_DIR)
        message(FATAL_ERROR "The kjit command needs libdw. On Debian or Ubuntu: apt install libdw-dev")
    endif()
    target_link_libraries(kjit_command PRIVATE ${KJIT_${name}_ARCHIVE})
endforeach()

# From 0.189 on, libelf may need it.
find_library(KJIT_zstd_ARCHIVE NAMES libzstd.a)
if(KJIT_zstd_ARCHIVE)
    target_link_libraries(kjit_command PRIVATE ${KJIT_zstd_ARCHIVE})
endif()

file(GLOB binding_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
target_sources(kjit_command PRIVATE ${binding_sources})
target_include_directories(kjit_command SYSTEM PRIVATE ${KJIT_LIBDW_INCLUDE_DIR})
