// Replays the default search on a fully measured space, through kjit_tune, and prints the mean of the best
// time over the best that it found. It needs no GPU.
//
// replay SEEDS KIND < SPACE.csv. The first row has the names. Each later one has integers, and then a time or
// "failed". KIND is "macro" for a search that builds ahead, or "launch" for one that sees each result before
// its next choice.
#include <kjit/kjit.h>

#include <math.h>
#include <string.h>

enum { TRIES = 100, MOST_PARAMS = 24, MOST_VALUES = 256, MOST_ROWS = 1 << 19 };

static struct row {
    unsigned char digits[MOST_PARAMS];
    double time;
} rows[MOST_ROWS];
static size_t row_count, param_count;
static kjit_param params[MOST_PARAMS + 1];
static const char *values[MOST_PARAMS][MOST_VALUES + 1];

static unsigned char digit_of(size_t param, const char *value) {
    unsigned char at = 0;
    while (at < MOST_VALUES - 1 && values[param][at] && strcmp(values[param][at], value) != 0) at++;
    if (!values[param][at]) values[param][at] = strdup(value);
    return at;
}

static int compare_rows(const void *a, const void *b) {
    return memcmp(a, b, MOST_PARAMS);
}

static const struct row *row_of(const kjit_trial *trial) {
    struct row wanted = {0};
    for (size_t i = 0; i < param_count; i++) wanted.digits[i] = digit_of(i, trial->values[i]);
    return bsearch(&wanted, rows, row_count, sizeof *rows, compare_rows);
}

static bool allow(const kjit_trial *trial, void *user) {
    (void)user;
    return row_of(trial);
}

static kjit_status cost(const kjit_trial *trial, void *user, double *out) {
    ++*(int *)user;
    *out = row_of(trial)->time;
    return isinf(*out) ? KJIT_ERROR_RESOURCES : KJIT_OK;
}

static double read_space(kjit_param_kind kind) {
    char line[1024], *rest = fgets(line, sizeof line, stdin);
    double best = INFINITY;
    for (; rest && strchr(rest, ',') && param_count < MOST_PARAMS; param_count++)
        params[param_count] = (kjit_param){strdup(strsep(&rest, ",")), values[param_count], kind};
    for (; row_count < MOST_ROWS && (rest = fgets(line, sizeof line, stdin)); row_count++) {
        for (size_t i = 0; i < param_count && rest; i++)
            rows[row_count].digits[i] = digit_of(i, strsep(&rest, ","));
        double time = rest ? strtod(rest, NULL) : 0;
        best = fmin(best, rows[row_count].time = time > 0 ? time : (double)INFINITY);
    }
    qsort(rows, row_count, sizeof *rows, compare_rows);
    return best;
}

int main(int argc, char **argv) {
    long seeds = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (seeds < 1) return fputs("usage: replay SEEDS macro|launch < SPACE.csv\n", stderr) >= 0;
    double best = read_space(strcmp(argv[2], "macro") == 0 ? KJIT_PARAM_MACRO : KJIT_PARAM_LAUNCH), sum = 0;
    kjit_device *device;
    KJIT_CHECK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_EMULATOR}, &device));
    for (long seed = 0; seed < seeds; seed++) {
        const kjit_trial *found;
        char problem[64];
        int calls = 0;
        snprintf(problem, sizeof problem, "%ld %a", seed, best);
        KJIT_CHECK(kjit_tune(device, &(kjit_module_desc){.name = "replay", .code = "__global__ void k() {}"},
                             &(kjit_tune_desc){params, .user = &calls, .allow = allow, .cost = cost,
                                               .problem = problem, .tries = TRIES, .seed = (uint64_t)seed,
                                               .flags = KJIT_TUNE_UNCHECKED},
                             &found));
        if (calls > TRIES) return 1;
        sum += best / found->cost;
    }
    printf("%.3f\n", sum / (double)seeds);
    kjit_device_close(device);
}
