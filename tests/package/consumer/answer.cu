#include <kjit/test.cuh>

__global__ void get(int *out) {
    *out = ANSWER;
}

KJIT_TEST(it_is_42) {
    int *out = KJIT_BUFFER(int, 1);
    KJIT_LAUNCH(get, 1, 1)(out);
    KJIT_EXPECT_EQ(*out, 42);
}
