// A C++ class for complex numbers hides its members, and is compared by them all the same.
#include <complex> // Before Check, whose macro `fail` breaks it.

#include "support/modules.h"

EMULATOR_TEST(a_std_complex_is_listed_as_two_numbers) {
    auto *numbers = static_cast<std::complex<float> *>(test_zeros(16));
    auto *pairs = static_cast<float(*)[2]>(test_zeros(16));
    const kjit_buffer ours = KJIT_OUTPUT(numbers, 2), plain = KJIT_OUTPUT(pairs, 2);
    ck_assert(ours.memory.address == numbers && (ours.memory.type.flags & KJIT_TYPE_LAYOUT));
    SAME_BYTES(&ours.memory.type, &plain.memory.type, sizeof(kjit_type));
}

// Like __half2, it is filled whole.
struct two_halves {
    two_halves() = default;
    explicit two_halves(uint32_t both) : bits(both) {}
    uint32_t bits;
};

struct sample {
    float weight;
    two_halves at;
};

// The low half is 1 in the reference, and 1.06 in the cheaper configuration.
static kjit_status write_sample(const kjit_trial *trial, void *memory) {
    const sample it = {1, two_halves(kjit_trial_number(trial, "SIDE") ? 0x3c003c40 : 0x3c003c00)};
    return kjit_copy(test_device(), static_cast<sample *>(memory), &it, 1);
}

EMULATOR_TEST(a_class_after_a_float_is_not_its_imaginary_part) {
    const char *const sides[] = {"0", "1", nullptr};
    const kjit_param params[] = {{"SIDE", sides, KJIT_PARAM_LAUNCH}, {}};
    auto *memory = static_cast<sample *>(test_zeros(sizeof(sample)));
    const kjit_buffer buffers[] = {KJIT_OUTPUT(memory, 1), {}};
    const kjit_trial *best;
    kjit_module_desc module = {};
    kjit_tune_desc desc = {};
    module.code = "__global__ void k() {}";
    desc.params = params;
    desc.buffers = buffers;
    desc.launch = write_sample;
    desc.user = memory;
    desc.cost = [](const kjit_trial *trial, void *, double *out) {
        *out = 2 - static_cast<double>(kjit_trial_number(trial, "SIDE"));
        return KJIT_OK;
    };
    OK(kjit_tune(test_device(), &module, &desc, &best));
    ck_assert_int_eq(kjit_trial_number(best, "SIDE"), 0);
}
