// Compiles one source of a module.
#ifndef KJIT_COMPILE_TRANSLATE_H
#define KJIT_COMPILE_TRANSLATE_H

#include "compile/dialect/dialect.h"
#include "compile/pch.h"
#include "compile/probe.h"
#include "compile/stage.h"

enum product {
    PRODUCT_PROGRAM, // PTX, and a cubin for a real architecture.
    PRODUCT_LTO_IR,
    PRODUCT_ANSWERS, // Only what the probe tells.
};

struct translation {
    struct arena *arena;
    const struct compile_request *request;
    struct file source;
    string_vector instantiate;
    struct includes includes;
    struct stage stage;
    VECTOR(struct file *) files; // The user's, in the order that `unit` has them.
    struct unit unit;
    struct attempt attempt;
    struct preamble preamble;
    bool recurs;          // This process has built the module before, with the same preamble.
    bool assembler_spoke; // kjit_assemble gave no cubin, so NVRTC is to make it as usual.
    struct guesses guesses;
    questions asked;            // One for each of `instantiate`, then the guesses.
    struct nvrtc_result result; // Its symbols start with those of `instantiate`.
};

// Scans the source, which stands in the folder `root`, and all that it includes. `out` must not move.
kjit_status kjit_translation_begin(struct places *places, struct scratch *scratch, struct named_bytes source,
                                   uint32_t root, struct translation *out);

// Fills `result`, and answers what it can of `asked`. Fails with the whole log.
kjit_status kjit_translate(struct translation *translation);

// Compiles what kjit_translate did once more, for another product. `asked` may be NULL.
kjit_status kjit_translate_again(struct translation *translation, enum product product, questions *asked,
                                 struct nvrtc_result *out);

#endif
