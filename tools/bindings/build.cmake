# kjit header and kjit embed read DWARF with elfutils.
find_path(KJIT_LIBDW_INCLUDE_DIR elfutils/libdw.h)
find_library(KJIT_dw_LIBRARY dw)
find_library(KJIT_elf_LIBRARY elf)
if(NOT KJIT_LIBDW_INCLUDE_DIR OR NOT KJIT_dw_LIBRARY OR NOT KJIT_elf_LIBRARY)
    message(FATAL_ERROR "The kjit command needs libdw. On Debian or Ubuntu: apt install libdw-dev")
endif()

# Linked statically, the command can be copied to a machine that lacks it. But not every system has archives
# that link: Debian 13's lack a part. From 0.189 on, libelf may need zstd.
set(archives "")
foreach(name dw elf z zstd)
    find_library(KJIT_${name}_ARCHIVE lib${name}.a)
    if(KJIT_${name}_ARCHIVE)
        list(APPEND archives ${KJIT_${name}_ARCHIVE})
    endif()
endforeach()
include(CheckFunctionExists)
set(CMAKE_REQUIRED_LIBRARIES ${archives})
check_function_exists(dwarf_begin_elf KJIT_LIBDW_LINKS_STATICALLY)
if(KJIT_LIBDW_LINKS_STATICALLY)
    target_link_libraries(kjit_command PRIVATE ${archives})
else()
    target_link_libraries(kjit_command PRIVATE ${KJIT_dw_LIBRARY} ${KJIT_elf_LIBRARY})
endif()

file(GLOB binding_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
target_sources(kjit_command PRIVATE ${binding_sources})
target_include_directories(kjit_command SYSTEM PRIVATE ${KJIT_LIBDW_INCLUDE_DIR})
