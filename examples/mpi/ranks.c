// Two ways for the ranks of an MPI job to get a module with one compile between them.
//     mpirun -n 4 ranks
#include <kjit/kjit.h>

#include <mpi.h>

static const char source[] = "__global__ void mark(int *out, int rank) { *out = 100 + rank; }\n";

// For tens of ranks: each asks the shared cache. One compiles, and the others wait for its entry.
static kjit_module *load_from_cache(kjit_device *gpu) {
    kjit_module *module;
    KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.name = "everyone", .code = source}, &module));
    return module;
}

// For thousands: rank 0 broadcasts the saved module, and the others touch no file and need no toolkit.
static kjit_module *load_from_broadcast(kjit_device *gpu, int rank) {
    kjit_module *module = NULL;
    void *bytes = NULL;
    size_t size = 0;
    if (rank == 0) {
        KJIT_CHECK(
            module_load_or_build(gpu, &(kjit_module_desc){.name = "broadcast", .code = source}, &module));
        KJIT_CHECK(kjit_image_save_bytes(kjit_module_image(module), &bytes, &size));
    }
    int count = (int)size; // A saved module has at most 1 GiB.
    MPI_Bcast(&count, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank != 0 && !(bytes = malloc((size_t)count))) MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Bcast(bytes, count, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank != 0) {
        kjit_image *image;
        KJIT_CHECK(kjit_image_open_bytes(bytes, (size_t)count, &image));
        KJIT_CHECK(kjit_module_load(gpu, image, &module));
        kjit_image_free(image);
    }
    free(bytes);
    return module;
}

// Runs the kernel on every rank. True if all got the right answer, with no more than one compile.
static bool check(const char *way, kjit_device *gpu, kjit_module *module, int rank, int ranks) {
    int *out, value = 0;
    KJIT_CHECK(kjit_alloc(gpu, &out, 1));
    KJIT_CHECK(kjit_launch(module, "mark", KJIT_CONFIG(.threads = {1}), out, rank));
    KJIT_CHECK(kjit_copy(gpu, &value, out, 1));
    int right = value == 100 + rank;
    int compiled = kjit_image_describe(kjit_module_image(module))->origin == KJIT_ORIGIN_BUILT;
    MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &compiled, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%s: %d of %d ranks ran the kernel, and %d compiled it\n", way, right, ranks, compiled);
    return right == ranks && compiled <= 1;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    kjit_device *gpu;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    bool good = check("cache", gpu, load_from_cache(gpu), rank, ranks);
    good &= check("broadcast", gpu, load_from_broadcast(gpu, rank), rank, ranks);
    kjit_device_close(gpu);

    MPI_Finalize();
    return good ? 0 : 1;
}
