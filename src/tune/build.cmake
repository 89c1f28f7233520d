kjit_embed_files(kjit_check_texts ${CMAKE_CURRENT_LIST_DIR}/check sweep.cu compare.cu tally.h)
