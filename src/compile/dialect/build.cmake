set(dialect_dir ${CMAKE_CURRENT_LIST_DIR})
file(GLOB_RECURSE builtin_headers CONFIGURE_DEPENDS RELATIVE ${dialect_dir}/include ${dialect_dir}/include/*)
kjit_embed_files(kjit_builtin_headers ${dialect_dir}/include ${builtin_headers})

cmake_path(GET dialect_dir PARENT_PATH compile_dir)
file(GLOB_RECURSE compile_files CONFIGURE_DEPENDS ${compile_dir}/*)
add_custom_command(
    OUTPUT dialect_digest.c
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${compile_dir} -DOUTPUT=dialect_digest.c -P ${dialect_dir}/digest.cmake
    DEPENDS ${compile_files}
    VERBATIM)
target_sources(kjit_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/dialect_digest.c)
