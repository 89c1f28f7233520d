# Compiles kjit's own CUDA text into the library, with a checksum of it all.
set(compile_dir ${CMAKE_CURRENT_LIST_DIR})
file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS RELATIVE ${compile_dir}/include ${compile_dir}/include/*)
file(GLOB_RECURSE standins CONFIGURE_DEPENDS RELATIVE ${compile_dir}/nvrtc/include ${compile_dir}/nvrtc/include/*)
kjit_embed_files(kjit_kernel_headers ${compile_dir}/include ${kernel_headers})
kjit_embed_files(kjit_standins ${compile_dir}/nvrtc/include ${standins})
kjit_embed_files(kjit_probe_texts ${compile_dir}/signatures probe.cuh)

set(tables kjit_kernel_headers.c kjit_standins.c kjit_probe_texts.c)
add_custom_command(
    OUTPUT embedded_texts_digest.c
    COMMAND ${CMAKE_COMMAND} "-DFILES=${tables}" -DOUTPUT=embedded_texts_digest.c -P ${compile_dir}/digest.cmake
    DEPENDS ${tables} ${compile_dir}/digest.cmake
    VERBATIM)
target_sources(kjit_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_texts_digest.c)
