# Writes kjit_embedded_texts_digest, a checksum of FILES, so that no load has to compute it.
set(listing "")
foreach(file IN LISTS FILES)
    file(SHA256 ${file} sum)
    string(APPEND listing ${sum})
endforeach()
string(SHA256 sum "${listing}")
string(SUBSTRING ${sum} 0 16 high)
string(SUBSTRING ${sum} 16 16 low)
file(WRITE ${OUTPUT} "#include \"base/hash.h\"\nstruct digest kjit_embedded_texts_digest(void);\n"
     "struct digest kjit_embedded_texts_digest(void) { return (struct digest){0x${high}u, 0x${low}u}; }\n")
