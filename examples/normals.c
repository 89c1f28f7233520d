// 1000 normal random numbers from seed 1234.
#include <kjit/kjit.h>

#include <math.h>

enum { COUNT = 1000 };

static bool near(double value, double wanted, double tolerance) {
    return fabs(value - wanted) < tolerance;
}

int main(void) {
    kjit_device *gpu;
    kjit_random *random;
    float host[COUNT], *x;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(kjit_random_create(gpu, &(kjit_random_desc){.seed = 1234}, &random));
    KJIT_CHECK(kjit_alloc(gpu, &x, COUNT));
    KJIT_CHECK(kjit_random_normal(random, x, COUNT, 0, 1, NULL));
    KJIT_CHECK(kjit_copy(gpu, host, x, COUNT));
    kjit_device_close(gpu);

    double mean = 0, variance = 0;
    for (int i = 0; i < COUNT; i++) mean += host[i] / COUNT;
    for (int i = 0; i < COUNT; i++) variance += (host[i] - mean) * (host[i] - mean) / (COUNT - 1);
    printf("%g %g %g ... %g: mean %.3f, variance %.3f\n", host[0], host[1], host[2], host[COUNT - 1], mean,
           variance);

    // These are cuRAND's values for this seed.
    bool right = near(host[0], 0.7809736, 1e-5) && near(host[1], -1.801578, 1e-5) &&
                 near(host[2], -0.2808487, 1e-5) && near(host[COUNT - 1], -0.890221, 1e-5) &&
                 near(mean, 0, 0.1) && near(variance, 1, 0.15);
    puts(right ? "right" : "WRONG");
    return !right;
}
