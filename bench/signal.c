// The bandwidth of each signal operation on 2^28 elements, beside the driver's memset or copy and NPP's.
// It counts bytes read and written, and the driver moves as many as the operation does.
#include "driver.h"
#include "npp.h"
#include "timing.h"

enum { COUNT = 1 << 28, ROUNDS = 7, REPEATS = 3 };
enum contender { KJIT, DRIVER, NPP, CONTENDERS };

static kjit_device *gpu;
static kjit_event *start, *end;
static char *to, *from;

static size_t traffic(struct operation op) {
    return COUNT * (size_of(op.to) + (op.kind == SET ? 0 : size_of(op.from)));
}

static bool run(enum contender contender, struct operation op) {
    if (contender == NPP) return run_in_npp(gpu, op, to, from, COUNT) == 0;
    KJIT_CHECK(contender == KJIT ? run_in_kjit(gpu, op, to, from, COUNT)
               : op.kind == SET  ? kjit_zero_async(gpu, to, traffic(op), NULL)
                                 : kjit_copy_async(gpu, to, from, traffic(op) / 2, NULL));
    return true;
}

// In GB/s, or 0 where NPP lacks the operation.
static double measure(enum contender contender, struct operation op) {
    if (!run(contender, op)) return 0; // This run keeps the GPU busy while the timed ones are queued.
    KJIT_CHECK(kjit_event_record(start, NULL));
    for (int i = 0; i < REPEATS; i++) run(contender, op);
    KJIT_CHECK(kjit_event_record(end, NULL));
    double seconds;
    KJIT_CHECK(kjit_event_elapsed(start, end, &seconds));
    return (double)traffic(op) * REPEATS / seconds * 1e-9;
}

// NPP's version of the operation, or else one that it does not have.
static struct operation as_in_npp(struct operation op) {
    for (size_t i = 0; i < sizeof npp_operations / sizeof *npp_operations; i++) {
        struct operation known = npp_operations[i];
        if (op.kind == CONVERT && known.kind >= CONVERT && !strcmp(known.from, op.from) &&
            !strcmp(known.to, op.to)) {
            op.kind = known.kind;
            break;
        }
    }
    return op;
}

static void report(const char *verb, struct operation op) {
    double samples[CONTENDERS][ROUNDS], rates[CONTENDERS];
    for (int round = 0; round < ROUNDS; round++)
        for (enum contender c = KJIT; c < CONTENDERS; c++) samples[c][round] = measure(c, as_in_npp(op));
    for (enum contender c = KJIT; c < CONTENDERS; c++) rates[c] = summarize(samples[c], ROUNDS).median;
    printf("%s %s%s%s: %.0f GB/s, %.2fx the driver", verb, op.from, op.kind == CONVERT ? " to " : "",
           op.kind == CONVERT ? op.to : "", rates[KJIT], rates[KJIT] / rates[DRIVER]);
    if (rates[NPP] > 0) printf(", %.2fx NPP", rates[KJIT] / rates[NPP]);
    putchar('\n');
}

int main(void) {
    static const char *const types[] = {"8u", "8s", "16u", "16s", "32u", "32s", "32f", "64f"};
    enum { TYPES = sizeof types / sizeof *types };
    struct driver driver;
    gpu = open_gpu(&driver);
    BARE(driver.set_context(kjit_device_native(gpu)));
    KJIT_CHECK(kjit_event_create(gpu, &start));
    KJIT_CHECK(kjit_event_create(gpu, &end));
    KJIT_CHECK(kjit_alloc(gpu, &to, COUNT * sizeof(double)));
    KJIT_CHECK(kjit_alloc(gpu, &from, COUNT * sizeof(double)));
    kjit_random *random;
    KJIT_CHECK(kjit_random_create(gpu, NULL, &random));
    KJIT_CHECK(kjit_random_normal(random, (float *)(void *)from, (size_t)2 * COUNT, 0, 100, NULL));

    for (int i = 0; i < TYPES; i++) report("set", (struct operation){SET, types[i], types[i], 75, 0, 0});
    for (int i = 0; i < TYPES; i++)
        report("threshold", (struct operation){THRESHOLD, types[i], types[i], 10, 0, 0});
    for (int i = 0; i < TYPES * TYPES; i++)
        report("convert", (struct operation){CONVERT, types[i / TYPES], types[i % TYPES], 0, 0, 0});
    report("convert, ties away, scale 1,",
           (struct operation){CONVERT, "32f", "16s", 0, KJIT_ROUND_NEAREST_AWAY, 1});
    report("convert, toward zero, scale 3,",
           (struct operation){CONVERT, "16s", "8s", 0, KJIT_ROUND_TOWARD_ZERO, 3});
    from += sizeof(float);
    report("threshold, source off by one,", (struct operation){THRESHOLD, "32f", "32f", 10, 0, 0});
    kjit_device_close(gpu);
    return 0;
}
