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
