#include <iostream>
#include <thrust/binary_search.h>
#include <thrust/complex.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include "expect.h"

ANSWER {
    int keys[5] = {4, one, 3, zero, 2};
    thrust::sort(thrust::seq, keys, keys + 5, [](int a, int b) { return a > b; });
    EXPECT(keys[0] == 4 && keys[2] == 2 && keys[4] == 0 && thrust::reduce(thrust::device, keys, keys + 5) == 10);
    thrust::inclusive_scan(thrust::seq, keys, keys + 5, keys);
    EXPECT(keys[1] == 7 && thrust::lower_bound(thrust::seq, keys, keys + 5, 9) == keys + 2);
    thrust::counting_iterator<int> from(one);
    thrust::transform(thrust::device, from, from + 5, keys, thrust::negate<int>());
    EXPECT(*thrust::min_element(thrust::seq, keys, keys + 5) == -5);
    EXPECT(thrust::norm(thrust::complex<float>(3, 4 * one)) == 25);
    return 42;
}
