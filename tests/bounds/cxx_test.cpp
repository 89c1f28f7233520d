// KJIT_WITHIN in C++.
#include "support/modules.h"

#include <stdlib.h>

DEVICE_TEST(a_view_keeps_its_type_and_is_enforced) {
    setenv("KJIT_CHECK_BOUNDS", "1", 1);
    kjit_module *module = test_module("__global__ void at(int *x, int i) { x[i] = 1; }");
    int *pool = static_cast<int *>(test_zeros(64));
    const int *fixed = pool;
    FAILS(kjit_launch(module, "at", ONE_THREAD, KJIT_WITHIN(fixed, 4), 3), KJIT_ERROR_ARGUMENT, "drop const");
    OK(kjit_launch(module, "at", ONE_THREAD, KJIT_WITHIN(pool + 1, 4), 3));
    OK(kjit_synchronize(test_device()));
    OK(kjit_launch(module, "at", ONE_THREAD, KJIT_WITHIN(pool + 1, 4), -1));
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_OUT_OF_BOUNDS, "4 bytes before the 16-byte view");
}
