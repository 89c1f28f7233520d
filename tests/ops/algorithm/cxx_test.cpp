// The algorithms' macros in C++.
#include <complex> // Before Check, whose macro `fail` would break it.

#include "support/test.h"

DEVICE_TEST(operands_keep_their_names_and_types) {
    kjit_device *gpu = test_device();
    std::complex<float> *z, sum;
    const int by = 3;
    OK(kjit_alloc_pinned(gpu, &z, 3));
    for (int i = 0; i < 3; i++) z[i] = {float(i), 1};
    OK(kjit_reduce(gpu, nullptr, 2, &sum, KJIT_SUM, R"(next[i] * twice(by) /* ", ( */)",
                   KJIT_NAMED(next, z + 1), KJIT_ARRAY(z, 3), by,
                   KJIT_USING(.code = "__device__ float twice(int x) { return 2 * x; }")));
    ck_assert(sum == std::complex<float>(18, 12));
    FAILS(kjit_sort(gpu, nullptr, 3, z), KJIT_ERROR_ARGUMENT, "the keys are std::complex<float>");
}

template <class T> class polar {
  public:
    polar(T radius = 0, T angle = 0) : radius(radius), angle(angle) {}
    T imag() const {
        return radius * std::sin(angle);
    }

  private:
    T radius, angle;
};

DEVICE_TEST(another_class_is_not_taken_for_std_complex) {
    const polar<float> z(2, 1);
    float sum;
    FAILS(kjit_reduce(test_device(), nullptr, 1, &sum, KJIT_SUM, "z.imag()", z), KJIT_ERROR_ARGUMENT,
          "KJIT_AS(z, Type)");
}
