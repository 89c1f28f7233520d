// A query over a table of sales, from expressions on the command line: a filter, a group-by and a top ten.
//
//     query [WHERE [GROUP-BY [SUM]]]
//     query 'day[i] >= 180' 'shop[i]' 'price[i] * units[i]'
//
// Each expression can use the columns shop, day, units and price. Groups are numbered from 0 to 999.
#include <kjit/kjit.h>

enum { ROWS = 5000, GROUPS = 1000, TOP = 10 };

int main(int argc, char **argv) {
    const char *where = argc > 1 ? argv[1] : "day[i] >= 180";
    const char *group_by = argc > 2 ? argv[2] : "shop[i]";
    const char *sum = argc > 3 ? argv[3] : "price[i] * units[i]";
    kjit_device *gpu;
    int *shop, *day, *units, *keys, *groups;
    double *price, *values, *totals;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    int **const int_columns[] = {&shop, &day, &units, &keys, &groups};
    double **const double_columns[] = {&price, &values, &totals};
    for (int i = 0; i < 5; i++) KJIT_CHECK(kjit_alloc(gpu, int_columns[i], ROWS));
    for (int i = 0; i < 3; i++) KJIT_CHECK(kjit_alloc(gpu, double_columns[i], ROWS));
    KJIT_CHECK(kjit_for_each(gpu, NULL, ROWS,
                             "shop[i] = i * i % 97; day[i] = i % 365; units[i] = 1 + i % 7;"
                             "price[i] = i * 31 % 400 / 4.0; groups[i] = i;",
                             shop, day, units, price, groups));

    // The filter keeps each row's group and value, and the bins add those up.
    size_t kept;
    KJIT_CHECK(kjit_select(gpu, NULL, ROWS, keys, &kept, where, group_by, shop, day, units, price));
    KJIT_CHECK(kjit_select(gpu, NULL, ROWS, values, &kept, where, sum, shop, day, units, price));
    KJIT_CHECK(
        kjit_reduce_bins(gpu, NULL, kept, totals, GROUPS, KJIT_SUM, "keys[i]", "values[i]", keys, values));
    KJIT_CHECK(kjit_sort_pairs_descending(gpu, NULL, GROUPS, totals, groups));

    int best[TOP];
    double best_totals[TOP];
    KJIT_CHECK(kjit_copy(gpu, best, groups, TOP));
    KJIT_CHECK(kjit_copy(gpu, best_totals, totals, TOP));
    kjit_device_close(gpu);
    printf("%zu of %d rows\n", kept, ROWS);
    for (int i = 0; i < TOP; i++) printf("group %3d  %10.2f\n", best[i], best_totals[i]);
    if (argc > 1) return 0;

    // The default query again, as plain loops. Its sums are exact.
    double expected[GROUPS] = {0};
    for (int i = 0; i < ROWS; i++)
        if (i % 365 >= 180) expected[i * i % 97] += i * 31 % 400 / 4.0 * (1 + i % 7);
    for (int rank = 0; rank < TOP; rank++) {
        int top = 0;
        for (int group = 1; group < GROUPS; group++) top = expected[group] > expected[top] ? group : top;
        if (best[rank] != top || best_totals[rank] != expected[top]) return 1;
        expected[top] = -1;
    }
    return 0;
}
