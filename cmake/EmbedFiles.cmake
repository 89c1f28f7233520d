# kjit_embed_files(TABLE BASE_DIR FILE...) compiles files into the library as
#     const struct named_bytes TABLE[]; const size_t TABLE_count;
# Each is named by its path from BASE_DIR, and followed by a NUL. The table keeps the order given.

if(CMAKE_SCRIPT_MODE_FILE)
    set(arrays "")
    set(rows "")
    set(index 0)
    foreach(name IN LISTS FILES)
        file(READ "${BASE_DIR}/${name}" hex HEX)
        string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
        string(APPEND arrays "static const unsigned char file${index}[] = {${bytes}0};\n")
        string(APPEND rows "    {\"${name}\", {(const char *)file${index}, sizeof file${index} - 1}},\n")
        math(EXPR index "${index} + 1")
    endforeach()
    file(WRITE "${OUTPUT}" "#include \"image/recipe.h\"\n${arrays}"
         "const struct named_bytes ${TABLE}[] = {\n${rows}};\nconst size_t ${TABLE}_count = ${index};\n")
    return()
endif()

function(kjit_embed_files table base_dir)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${table}.c)
    list(TRANSFORM ARGN PREPEND ${base_dir}/ OUTPUT_VARIABLE paths)
    add_custom_command(
        OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -DTABLE=${table} -DBASE_DIR=${base_dir} "-DFILES=${ARGN}" -DOUTPUT=${output}
                -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
        DEPENDS ${paths} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
        VERBATIM)
    target_sources(kjit_objects PRIVATE ${output})
endfunction()
