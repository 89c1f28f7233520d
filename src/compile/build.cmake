kjit_embed_files(kjit_probe_texts ${CMAKE_CURRENT_LIST_DIR} probe.cuh)
