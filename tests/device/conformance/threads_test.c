// Runs threads.cu: threads that work together.
#include "device/conformance/checks.h"

// The lanes of thread i's warp whose input leaves `remainder`.
static uint32_t lanes_with(int i, uint32_t divisor, uint32_t remainder) {
    uint32_t lanes = 0;
    for (int lane = 0; lane < WARP; lane++)
        lanes |= (uint32_t)(input(start(i, WARP) + lane) % divisor == remainder) << lane;
    return lanes;
}

static uint32_t sum_with(int first, int count, uint32_t divisor, uint32_t remainder) {
    uint32_t sum = 0;
    for (int k = first; k < first + count; k++) sum += input(k) % divisor == remainder ? input(k) : 0;
    return sum;
}

static uint32_t counting_barriers(int i) {
    uint32_t count = 0;
    for (int k = 0; k < BLOCK; k++) count += input(start(i, BLOCK) + k) & 1;
    return count << 2 | (i / BLOCK != 0) << 1 | (i / BLOCK == 1);
}

static uint32_t meeting_after_a_loop(int i) {
    uint32_t x = input(i ^ 1);
    while (x % 8) x = x / 8 * 3;
    return x;
}

static uint32_t votes_in_branches(int i) {
    if (input(i) % 2 == 0) return lanes_with(i, 4, 2) + !lanes_with(i, 32, 0);
    uint32_t largest = 0;
    for (int k = start(i, WARP); k < start(i, WARP) + WARP; k++)
        if (input(k) & 1 && input(k) > largest) largest = input(k);
    return largest + !!lanes_with(i, 32, 1);
}

static uint32_t global_atomics(int i) {
    uint32_t parity = 0, product = 1;
    int32_t least = 0;
    uint64_t sum = 0;
    for (int k = 0; k < THREADS; k++) {
        uint32_t x = input(k);
        parity ^= x, product *= x | 1, sum += x;
        if ((int32_t)x < least) least = (int32_t)x;
    }
    const uint32_t all[] = {parity, THREADS % 100, least, sum >> 16, THREADS / 2, sum >> 16, product};
    return i < 7 ? all[i] : 0;
}

EXPECT(odd_or_inverted, x & 1 ? x : ~x)

EXPECT(barriers_in_a_loop, input_sum(start(i, BLOCK), i % BLOCK + 1))
EXPECT(barrier_after_returns, i % BLOCK < 70 ? input(start(i, BLOCK) + 69 - i % BLOCK) : 0)
EXPECT(named_barriers, i % BLOCK < 2 * WARP ? 0 : input(i - 2 * WARP))
EXPECT(barrier_in_two_branches, odd_or_inverted(i ^ (x & 1 ? 65 : 33)))
EXPECT(warp_barriers, input_sum(start(i, 16), 16))
EXPECT(shuffles, input(start(i, WARP) + x % WARP) + 3 * input(i % 8 < 3 ? i : i - 3) +
                     5 * input(i % 16 < 14 ? i + 2 : i) + input(i ^ 21) + (input(start(i, 4) + 1) >> 4))
EXPECT(shuffle_in_two_branches, x & 1 ? odd_or_inverted(i ^ 1) + 1 : odd_or_inverted(i ^ 2) * 3)
EXPECT(matches, lanes_with(i, 5, x % 5) + sum_with(start(i, WARP), WARP, 5, x % 5) + 1)
EXPECT(votes_after_returns, x & 1 ? 0 : lanes_with(i, 2, 0))
EXPECT(shared_histogram, sum_with(start(i, BLOCK), BLOCK, 8, i % 8))
EXPECT(tickets, x)
EXPECT(spin_lock, input_sum(start(i, BLOCK), BLOCK))
EXPECT(waiting_for_a_flag, input(start(i, BLOCK) + BLOCK - 1))

DEVICE_TEST_EACH(barriers_warps_and_atomics, builds) {
    static const struct check checks[] = {CHECK(barriers_in_a_loop),
                                          CHECK(counting_barriers),
                                          CHECK(barrier_after_returns),
                                          CHECK(named_barriers),
                                          CHECK(barrier_in_two_branches),
                                          CHECK(warp_barriers),
                                          CHECK(shuffles),
                                          CHECK(meeting_after_a_loop),
                                          CHECK(shuffle_in_two_branches),
                                          CHECK(votes_in_branches),
                                          CHECK(matches),
                                          CHECK(votes_after_returns),
                                          CHECK(shared_histogram),
                                          CHECK(tickets),
                                          CHECK(global_atomics),
                                          CHECK(spin_lock),
                                          CHECK(waiting_for_a_flag)};
    run_checks(load_kernels("threads.cu", builds[_i]), checks, COUNT_OF(checks));
}
