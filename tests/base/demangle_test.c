// A parameter's type, as it is read from the demangled symbol of a kernel that kjit did not compile.
#include "support/test.h"

#include "base/cxx/demangle.h"

static const struct {
    const char *symbol;
    kjit_type type;
} PARAMETERS[] = {
    {"_Z1ki", {.kind = KJIT_KIND_SIGNED, .size = 4}},
    {"_Z1ky", {.kind = KJIT_KIND_UNSIGNED, .size = 8}},
    {"_Z1k6__half", {.kind = KJIT_KIND_FLOAT, .size = 2}},
    {"_Z1kPd", {KJIT_KIND_POINTER, KJIT_KIND_FLOAT, 0, 8, 8}},
    {"_Z1kPVKh", {KJIT_KIND_POINTER, KJIT_KIND_UNSIGNED, KJIT_TYPE_CONST, 8, 1}},
    {"_Z1krPKf", {KJIT_KIND_POINTER, KJIT_KIND_FLOAT, KJIT_TYPE_CONST, 8, 4}},
    {"_Z1kPPi", {.kind = KJIT_KIND_POINTER, .size = 8}},
    {"_Z1kP6float4", {.kind = KJIT_KIND_POINTER, .size = 8}},
    {"_Z1k6float2", {.kind = KJIT_KIND_RAW, .size = 8}},
    {"_Z1k4Pair", {.kind = KJIT_KIND_RAW, .size = 8}},
    {"_Z1k4SpanIPfE", {.kind = KJIT_KIND_RAW, .size = 8}},
    {"_Z1kd", {.kind = KJIT_KIND_RAW, .size = 4}}, // The driver's size is not that of a double.
};

TEST_EACH(a_parameter_is_a_number_a_pointer_or_raw, PARAMETERS) {
    struct arena arena = {0};
    struct bytes name, params;
    const char *demangled;
    OK(kjit_demangle(&arena, PARAMETERS[_i].symbol, &demangled));
    kjit_function_split(demangled, &name, &params);
    kjit_type type =
        kjit_type_read(kjit_arena_copy(&arena, params.data, params.size), PARAMETERS[_i].type.size);
    SAME_BYTES(&type, &PARAMETERS[_i].type, sizeof type);
    kjit_arena_free(&arena);
}
