// Replays the default search on a fully measured space, through kjit_tune, and prints the mean of the best
// time over the best that it found. It needs no GPU.
//
// replay SEEDS KIND [DRIFT] < SPACE.csv. The first row has the names. Each later one has integers, and then a
// time or "failed". KIND is "macro" for a search that builds ahead, or "launch" for one that sees each result
// before its next choice.
//
// With DRIFT, such as 0.02, it then changes an option of the module and moves each time at random by up to
// that share. It prints how a retune with a tenth of the tries, and a search from nothing with as few,
// compare with a whole search from nothing.
#include <kjit/kjit.h>

#include <math.h>
#include <string.h>
#include <unistd.h>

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

struct search {
    const char *option, *family; // Searches of one family are relatives.
    long seed, tries;
    double drift;
    int calls;
};

static kjit_status cost(const kjit_trial *trial, void *user, double *out) {
    struct search *it = user;
    const struct row *row = row_of(trial);
    double phase = (double)(row - rows + 1) * (double)(it->seed + 1);
    it->calls++;
    *out = row->time * (1 + it->drift * sin(phase * phase));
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

static double best_found(kjit_device *device, struct search it) {
    const kjit_trial *found;
    char problem[64];
    snprintf(problem, sizeof problem, "%s %ld %d", it.family, it.seed, (int)getpid());
    KJIT_CHECK(kjit_tune(
        device,
        &(kjit_module_desc){
            .name = "replay", .code = "__global__ void k() {}", .options = (const char *[]){it.option, NULL}},
        &(kjit_tune_desc){params, .user = &it, .allow = allow, .cost = cost, .problem = problem,
                          .tries = it.tries, .seed = (uint64_t)it.seed, .flags = KJIT_TUNE_UNCHECKED},
        &found));
    if (it.calls > it.tries) exit(1);
    return found->cost;
}

int main(int argc, char **argv) {
    long seeds = argc == 3 || argc == 4 ? strtol(argv[1], NULL, 10) : 0;
    if (seeds < 1) return fputs("usage: replay SEEDS macro|launch [DRIFT] < SPACE.csv\n", stderr) >= 0;
    double best = read_space(strcmp(argv[2], "macro") == 0 ? KJIT_PARAM_MACRO : KJIT_PARAM_LAUNCH);
    double drift = argc == 4 ? strtod(argv[3], NULL) : 0, first = 0, retuned = 0, blind = 0;
    kjit_device *device;
    KJIT_CHECK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_EMULATOR}, &device));
    for (long seed = 0; seed < seeds; seed++) {
        first += best / best_found(device, (struct search){"-DA=1", "kin", seed, .tries = TRIES});
        if (argc < 4) continue;
        double whole = best_found(device, (struct search){"-DA=2", "whole", seed, TRIES, .drift = drift});
        retuned +=
            whole / best_found(device, (struct search){"-DA=2", "kin", seed, TRIES / 10, .drift = drift});
        blind +=
            whole / best_found(device, (struct search){"-DA=2", "blind", seed, TRIES / 10, .drift = drift});
    }
    printf("%.3f\n", first / (double)seeds);
    if (argc == 4) printf("retune %.3f, from nothing %.3f\n", retuned / (double)seeds, blind / (double)seeds);
    kjit_device_close(device);
}
