// MPI ranks tune one kernel together. They only share a cache folder: MPI is here to count what each one did.
#include <kjit/kjit.h>

#include <mpi.h>

static const char *source = "__global__ void sum(int *total) {\n"
                            "  int own = 0;\n"
                            "  for (int i = 0; i < EACH; i++) own += threadIdx.x * EACH + i;\n"
                            "  atomicAdd(total, own);\n"
                            "}\n";
static int tried;

static kjit_status launch(const kjit_trial *trial, void *total) {
    return kjit_launch(trial->module, "sum",
                       KJIT_CONFIG(.grid = {1}, .block = {720 / kjit_trial_number(trial, "EACH")}),
                       (int *)total);
}

static void count(const kjit_tune_progress *progress, void *user) {
    (void)user;
    tried += progress->outcome == KJIT_OUTCOME_OK;
}

int main(int argc, char **argv) {
    const kjit_param params[] = {{"EACH",
                                  (const char *[]){"1", "2", "3", "4", "5", "6", "8", "9", "10", "12", "15",
                                                   "16", "18", "20", "24", "30", NULL},
                                  KJIT_PARAM_MACRO},
                                 {0}};
    kjit_device *gpu;
    const kjit_trial *best;
    int rank, *total, sums[2], extremes[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(kjit_upload(gpu, &total, (int[]){0}, 1));
    MPI_Barrier(MPI_COMM_WORLD);
    KJIT_CHECK(kjit_tune(gpu, &(kjit_module_desc){.name = "sum", .code = source},
                         &(kjit_tune_desc){params, .launch = launch, .user = total, .progress = count,
                                           .buffers = (kjit_buffer[]){KJIT_IN_PLACE(total, 1), {0}}},
                         &best));
    int each = (int)kjit_trial_number(best, "EACH"), mine[] = {tried, tried > 0}, both[] = {each, -each};
    MPI_Reduce(mine, sums, 2, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Reduce(both, extremes, 2, MPI_INT, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d ranks measured %d configurations, and %s\n", sums[1], sums[0],
               extremes[0] == -extremes[1] ? "all agree" : "they differ");
    kjit_device_close(gpu);
    MPI_Finalize();
    return 0;
}
