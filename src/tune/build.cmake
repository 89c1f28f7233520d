kjit_embed_files(kjit_compare_texts ${CMAKE_CURRENT_LIST_DIR}/check compare.cu tally.h)
