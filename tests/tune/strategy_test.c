// The search of spaces that are too large to try in full.
#include "support/modules.h"

#include <math.h>

struct landscape {
    int calls;
    uint64_t path; // A checksum of what was tried, in order.
};

static bool allow(const kjit_trial *trial, void *user) {
    return user && kjit_trial_number(trial, "A") + kjit_trial_number(trial, "B") != 9;
}

// A bowl whose sides depend on each other, with a region that fails. Its bottom is 1.
static kjit_status cost(const kjit_trial *trial, void *user, double *out) {
    struct landscape *it = user;
    int64_t a = kjit_trial_number(trial, "A"), b = kjit_trial_number(trial, "B"),
            c = kjit_trial_number(trial, "C"), d = kjit_trial_number(trial, "D");
    ck_assert(allow(trial, user));
    it->calls++;
    it->path = it->path * 31 + (uint64_t)(((a * 16 + b) * 16 + c) * 16 + d);
    *out = 1 + pow((double)(a - 9), 2) + pow((double)(b - a + 6), 2) + fabs((double)(c - 6)) +
           fabs((double)(d - 10));
    return c > 9 ? KJIT_ERROR_RESOURCES : KJIT_OK;
}

static double search(kjit_tune_desc desc, size_t dimensions, struct landscape *it) {
    const char *const *twelve = STRINGS("0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11");
    kjit_param params[17] = {{0}};
    const kjit_trial *best;
    for (size_t i = 0; i < dimensions; i++)
        params[i] = (kjit_param){test_format("%c", (char)('A' + i)), twelve, KJIT_PARAM_LAUNCH};
    *it = (struct landscape){0};
    desc = (kjit_tune_desc){params,
                            .user = it,
                            .allow = allow,
                            .cost = cost,
                            .problem = desc.problem,
                            .tries = desc.tries,
                            .seconds = desc.seconds,
                            .seed = desc.seed,
                            .flags = KJIT_TUNE_UNCHECKED};
    OK(kjit_tune(test_device(), &(kjit_module_desc){.name = "none", .code = "__global__ void k() {}"}, &desc,
                 &best));
    return best->cost;
}

// Only seven of the 20,736 cost 2 or less, so 80 random tries would seldom find one.
EMULATOR_TEST(it_finds_the_bottom_within_its_tries) {
    struct landscape it;
    for (uint64_t seed = 0; seed < 3; seed++) {
        ck_assert_double_le(
            search((kjit_tune_desc){.problem = test_format("%d", (int)seed), .tries = 80, .seed = seed}, 4,
                   &it),
            2);
        ck_assert_int_eq(it.calls, 80);
    }
}

EMULATOR_TEST(a_seed_fixes_the_path_and_more_tries_go_on_from_there) {
    struct landscape first, again, other;
    double found = search((kjit_tune_desc){.problem = "a", .tries = 25, .seed = 1}, 4, &first);
    search((kjit_tune_desc){.problem = "b", .tries = 25, .seed = 1}, 4, &again);
    search((kjit_tune_desc){.problem = "c", .tries = 25, .seed = 2}, 4, &other);
    ck_assert(first.path == again.path && first.path != other.path);
    ck_assert_double_le(search((kjit_tune_desc){.problem = "a", .tries = 35, .seed = 1}, 4, &again), found);
    ck_assert_int_eq(again.calls, 10);
}

EMULATOR_TEST(a_budget_of_seconds_ends_a_search_of_a_vast_space) {
    struct landscape it;
    ck_assert(isfinite(search((kjit_tune_desc){.seconds = 0.5}, 16, &it)));
    ck_assert_int_ge(it.calls, 1);
    search((kjit_tune_desc){.seconds = 0.5}, 16, &it);
    ck_assert_int_eq(it.calls, 0);
}
