// Runs memory.cu: the state spaces.
#include "device/conformance/checks.h"

static uint32_t initialized_variables(int i) {
    static const int primes[8] = {2, 3, 5, 7, 11, 13}, shorts[2][3] = {{-1, 2}, {-300, 400, -500}};
    uint32_t x = input(i);
    return primes[x % 8] + shorts[x % 2][x % 3] + (x % 2 ? -9 - 1 : 6 + 2000000000);
}

static uint32_t generic_addresses(int i) {
    uint32_t x = input(i), space = x % 4;
    return (1U << space) + 15 + (space == 3 ? 11 : x + (3 + 2 * space) * (x - 1));
}

static uint32_t vectors(int i) {
    uint32_t x = input(i), sum = (int8_t)x - (int8_t)(x >> 24) + (int16_t)(x >> 16);
    for (int k = 0; k < 4; k++) sum += (4 - k) * input(start(i ^ 4, 4) + k);
    return sum;
}

static uint32_t unaligned_copies(int i) {
    uint32_t x = input(i), copied = UINT32_MAX >> 8 * (3 - x % 4);
    return (x & copied) | (0x11111111 & ~copied);
}

EXPECT(addresses_in_initializers,
       (x & 1 ? 'z' + "last"[i % 5] - 500 + 1 : 'a' + "first"[i % 5] + 2) + (i % 2 ? 11 : 7))
EXPECT(static_locals, x + (i < 2 ? 5 + i : 0))
EXPECT(address_conversions, input(i ^ 1) + 9 + 5 + input(0))
EXPECT(cache_hints, 6 * x)
EXPECT(dynamic_shared, input(i ^ (BLOCK - 1)) + i / BLOCK + (BLOCK - 1 - i % BLOCK) + DYNAMIC_BYTES)
EXPECT(shared_in_functions, input(start(i, BLOCK) + (i + 50) % BLOCK))
EXPECT(stack_allocation, (1 + x % 4) * x + (1 + x % 4) * (x % 4) / 2 - 6)

static void check_variables_last_between_launches(kjit_module *module) {
    uint32_t from_host[4] = {1, 20, 300, 4000}, total;
    OK(kjit_global_write(module, "from_host", from_host, 4));
    OK(kjit_launch(module, "add_to_total", KJIT_CONFIG(.grid = {1}, .block = {1}), 1));
    OK(kjit_launch(module, "add_to_total", KJIT_CONFIG(.grid = {1}, .block = {1}), 3));
    OK(kjit_global_read(module, "total", &total, 1));
    ck_assert_uint_eq(total, 5020);
}

static void check_parameters(kjit_module *module) {
    struct {
        char tag;
        double weight;
        uint32_t table[5];
        short tail;
    } record = {'r', 1e10, {10, 11, 12, 13, 14}, -77};
    long long got[5][11], *out;
    OK(kjit_alloc(test_device(), &out, 55));
    OK(kjit_launch(module, "parameters", KJIT_CONFIG(.grid = {1}, .block = {5}), out, -5, record, 65000,
                   -1e15, record, 1, 4096.0, -(1LL << 40)));
    OK(kjit_copy(test_device(), &got[0][0], out, 55));
    for (int t = 0; t < 5; t++) {
        const long long expected[11] = {
            -5,           65000, -1000000000000000, 1,   4096,
            -(1LL << 40), 'r',   10000000000,       -77, 10 + t % 2 + (t < 2 ? 100 : 0),
            10 + t};
        for (int k = 0; k < 11; k++) ck_assert_int_eq(got[t][k], expected[k]);
    }
}

// Warps are cut from the block in the order x, y, z, and the last one is not full.
static void check_coordinates(kjit_module *module) {
    enum { PER_BLOCK = 5 * 3 * 3, COUNT = PER_BLOCK * 2 * 3 * 4 };
    uint32_t got[3 * COUNT], *out;
    OK(kjit_alloc(test_device(), &out, 3 * COUNT));
    OK(kjit_launch(module, "coordinates", KJIT_CONFIG(.grid = {2, 3, 4}, .block = {5, 3, 3}), out));
    OK(kjit_copy(test_device(), got, out, 3 * COUNT));
    for (int i = 0; i < COUNT; i++) {
        uint32_t lane = i % PER_BLOCK % WARP;
        ck_assert_uint_eq(got[3 * i], lane + WARP * 4);
        ck_assert_uint_eq(got[3 * i + 1], (1U << lane) - 1);
        ck_assert_uint_eq(got[3 * i + 2], UINT32_MAX << lane);
    }
}

DEVICE_TEST_EACH(spaces_variables_and_parameters, builds) {
    static const struct check checks[] = {CHECK(initialized_variables), CHECK(addresses_in_initializers),
                                          CHECK(static_locals),         CHECK(generic_addresses),
                                          CHECK(address_conversions),   CHECK(vectors),
                                          CHECK(cache_hints),           CHECK(dynamic_shared),
                                          CHECK(shared_in_functions),   CHECK(unaligned_copies),
                                          CHECK(stack_allocation)};
    kjit_module *module = load_kernels("memory.cu", builds[_i]);
    run_checks(module, checks, COUNT_OF(checks));
    check_variables_last_between_launches(module);
    check_parameters(module);
    check_coordinates(module);
}
