kjit_embed_files(kjit_signal_source ${PROJECT_SOURCE_DIR}/modules signal.cu)

file(GLOB algorithm_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/modules
     ${PROJECT_SOURCE_DIR}/modules/algorithms/*.cuh)
kjit_embed_files(kjit_algorithm_source ${PROJECT_SOURCE_DIR}/modules ${algorithm_headers})
