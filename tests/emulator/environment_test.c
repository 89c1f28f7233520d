// The emulator borrows the host's arithmetic, whose modes belong to the program that called it.
#include "support/modules.h"

#include <fenv.h>

EMULATOR_TEST(neither_uses_nor_changes_the_callers_floating_point_modes) {
    kjit_module *module = test_module(SOURCE(__global__ void divide(int *out, float one, float zero) {
        out[0] = __float_as_int(one / 3);
        out[1] = __float_as_int(one / zero);
        asm("mov.f32 %0, 0.1;" : "=f"(((float *)out)[2])); // The emulator rounds this as it reads it.
    }));
    int *out = test_zeros(3 * sizeof *out);

    feclearexcept(FE_ALL_EXCEPT);
    fesetround(FE_DOWNWARD);
    feenableexcept(FE_DIVBYZERO);
    OK(kjit_launch(module, "divide", ONE_THREAD, out, 1.0f, 0.0f));
    OK(kjit_synchronize(test_device()));
    ck_assert_int_eq(fegetround(), FE_DOWNWARD);
    ck_assert_int_eq(fetestexcept(FE_ALL_EXCEPT), 0);
    fesetenv(FE_DFL_ENV);

    ck_assert_int_eq(test_int_at(out), 0x3eaaaaab);
    ck_assert_int_eq(test_int_at(out + 1), 0x7f800000);
    ck_assert_int_eq(test_int_at(out + 2), 0x3dcccccd);
}
