# Links the worker program, and makes an object that holds it as data. So it goes wherever the library goes.
add_library(kjit_worker_code STATIC $<TARGET_OBJECTS:kjit_objects>)
set_target_properties(kjit_worker_code PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(kjit_worker ${CMAKE_CURRENT_LIST_DIR}/../worker_main.c)
set_target_properties(kjit_worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} SKIP_BUILD_RPATH ON)
target_include_directories(kjit_worker PRIVATE ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kjit_worker PRIVATE kjit_worker_code Threads::Threads ${CMAKE_DL_LIBS} m)
if(NOT KJIT_SANITIZE)
    target_link_options(kjit_worker PRIVATE -s)
endif()
kjit_strict(kjit_worker)

# It has to load NVRTC, even in a project whose programs are all static.
foreach(flags CMAKE_EXE_LINKER_FLAGS CMAKE_C_FLAGS)
    string(REGEX REPLACE "(^| )--?static(-pie)?( |$)" " " ${flags} "${${flags}}")
endforeach()
get_target_property(options kjit_worker LINK_OPTIONS)
list(FILTER options EXCLUDE REGEX "^--?static(-pie)?$")
set_target_properties(kjit_worker PROPERTIES LINK_OPTIONS "${options}")

add_custom_command(OUTPUT kjit-worker COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:kjit_worker> kjit-worker
                   DEPENDS kjit_worker VERBATIM)
add_library(kjit_worker_data OBJECT ${CMAKE_CURRENT_LIST_DIR}/program.c ${CMAKE_CURRENT_BINARY_DIR}/kjit-worker)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/program.c PROPERTIES OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/kjit-worker)
set_target_properties(kjit_worker_data PROPERTIES POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF)
# A compiler cache cannot see what the assembler includes.
set_target_properties(kjit_worker_data PROPERTIES C_COMPILER_LAUNCHER "")
target_compile_definitions(kjit_worker_data PRIVATE WORKER_PATH="${CMAKE_CURRENT_BINARY_DIR}/kjit-worker")
target_compile_options(kjit_worker_data PRIVATE -fno-lto)
