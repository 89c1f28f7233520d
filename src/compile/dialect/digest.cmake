# Writes kjit_dialect_digest, a checksum of the files in FOLDER, so that no load has to compute it.
file(GLOB_RECURSE names RELATIVE ${FOLDER} ${FOLDER}/*)
set(listing "")
foreach(name IN LISTS names)
    file(SHA256 ${FOLDER}/${name} sum)
    string(APPEND listing "${sum} ${name}\n")
endforeach()
string(SHA256 sum "${listing}")
string(SUBSTRING ${sum} 0 16 high)
string(SUBSTRING ${sum} 16 16 low)
file(WRITE ${OUTPUT} "#include \"compile/dialect/dialect.h\"\n"
     "struct digest kjit_dialect_digest(void) { return (struct digest){0x${high}u, 0x${low}u}; }\n")
