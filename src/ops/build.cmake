kjit_embed_files(kjit_signal_source ${PROJECT_SOURCE_DIR}/modules signal.cu)
