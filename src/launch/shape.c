// Picks a block where none is given, rounds the grid up, fits the cluster, and checks each limit. A launch of
// one dimension takes a shortcut.
#include "launch/shape.h"

#include <inttypes.h>

// Fills a multiprocessor of any GPU, and leaves a thread all the registers that it can have.
enum { PREFERRED_BLOCK_THREADS = 256 };

// The most that any GPU allows.
enum { MAX_CLUSTER_BLOCKS = 16 };

static const char axes[] = "xyz";

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

// For a positive `a`, and without overflow.
static int64_t divide_up(int64_t a, int64_t b) {
    return b == 1 ? a : (a - 1) / b + 1;
}

static bool is_set(const int64_t extent[3]) {
    return (extent[0] | extent[1] | extent[2]) != 0;
}

static kjit_status read_extent(const char *kernel, const char *member, const int64_t given[3],
                               int64_t out[3]) {
    for (int i = 0; i < 3; i++) {
        if (given[i] < 0)
            return FAIL(KJIT_ERROR_ARGUMENT, "%s: .%s has %" PRId64 " in %c, which is negative", kernel,
                        member, given[i], axes[i]);
        out[i] = i > 0 && given[i] == 0 ? 1 : given[i];
    }
    return KJIT_OK;
}

// Gives x a warp's width first, for coalescing, unless y or z needs the threads to keep its grid in range.
static void pick_block(const kjit_device_info *device, int most, const int64_t threads[3], int64_t block[3]) {
    int64_t budget = least(most, PREFERRED_BLOCK_THREADS);
    for (int i = 1; i < 3; i++) {
        if (threads[i] == 1) continue;
        int64_t share = least(threads[i], budget / least(threads[0], device->warp_size));
        int64_t needed = divide_up(threads[i], device->max_grid[i]);
        block[i] = least(least(needed > share ? needed : share, device->max_block[i]), most);
        most /= (int)block[i];
        budget = budget > block[i] ? budget / block[i] : 1;
    }
    block[0] = least(threads[0], budget);
}

static kjit_status check_axes(const char *kernel, const char *what, const int64_t extent[3],
                              const int64_t limit[3]) {
    for (int i = 0; i < 3; i++)
        if (extent[i] > limit[i])
            return FAIL(KJIT_ERROR_RESOURCES,
                        "%s: the %s is %" PRId64 " in %c, over the device's limit of %" PRId64, kernel, what,
                        extent[i], axes[i], limit[i]);
    return KJIT_OK;
}

kjit_status kjit_check_block(const kjit_device_info *device, const kjit_kernel_attributes *kernel,
                             const int64_t block[3], size_t shared_bytes) {
    const char *name = kernel->info->name;
    TRY(check_axes(name, "block", block, device->max_block));
    int64_t threads = block[0] * block[1] * block[2];
    if (threads > device->max_block_threads)
        return FAIL(KJIT_ERROR_RESOURCES,
                    "%s: the block has %" PRId64 " threads, over the device's limit of %d", name, threads,
                    device->max_block_threads);
    if (threads > kernel->max_block_threads)
        return FAIL(KJIT_ERROR_RESOURCES,
                    "%s: the block has %" PRId64 " threads, over this kernel's limit of %d, which its "
                    "__launch_bounds__ or its registers set",
                    name, threads, kernel->max_block_threads);
    if (shared_bytes > kernel->max_dynamic_shared_bytes)
        return FAIL(KJIT_ERROR_RESOURCES,
                    "%s: .shared_bytes is %zu, over the limit of %zu (the device's %zu, less the kernel's "
                    "static %zu)",
                    name, shared_bytes, kernel->max_dynamic_shared_bytes, device->max_shared_bytes,
                    kernel->shared_bytes);
    return KJIT_OK;
}

// Settles the cluster between the config and the source, and makes the grid whole clusters or refuses it.
static kjit_status fit_cluster(const kjit_device_info *device, const kjit_kernel_attributes *kernel,
                               const kjit_config *config, int64_t grid[3], struct launch *out) {
    const char *name = kernel->info->name;
    bool asked = is_set(config->cluster), fixed = is_set(kernel->cluster);
    int64_t cluster[3], blocks = 1;
    TRY(read_extent(name, "cluster", asked ? config->cluster : kernel->cluster, cluster));
    if (cluster[0] == 0) return FAIL(KJIT_ERROR_ARGUMENT, "%s: .cluster has no x", name);
    if (device->major < 9)
        return FAIL(KJIT_ERROR_UNSUPPORTED, "%s: clusters need sm_90, and the device is %s", name,
                    device->arch);
    for (int i = 0; i < 3; i++) {
        if (fixed && cluster[i] != kernel->cluster[i])
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "%s: .cluster is %" PRId64 " in %c, but the kernel's __cluster_dims__ says %" PRId64,
                        name, cluster[i], axes[i], kernel->cluster[i]);
        if (cluster[i] > MAX_CLUSTER_BLOCKS / blocks)
            return FAIL(KJIT_ERROR_RESOURCES, "%s: the cluster is over the limit of %d blocks", name,
                        MAX_CLUSTER_BLOCKS);
        blocks *= cluster[i];
        if (!fixed) out->cluster[i] = (uint32_t)cluster[i];
        if (grid[i] % cluster[i] == 0) continue;
        if (!is_set(config->threads))
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "%s: the grid is %" PRId64 " in %c, no multiple of the cluster's %" PRId64, name,
                        grid[i], axes[i], cluster[i]);
        grid[i] += cluster[i] - grid[i] % cluster[i];
    }
    return check_axes(name, "grid", grid, device->max_grid);
}

static kjit_status check_resident(const kjit_device *device, struct binding *kernel,
                                  const struct launch *launch) {
    int each, threads = (int)(launch->block[0] * launch->block[1] * launch->block[2]);
    TRY(device->backend->occupancy(device->self, &kernel->function, threads, launch->shared_bytes, &each));
    uint64_t blocks = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    int most = each * device->info.multiprocessors, clusters;
    const uint32_t *cluster = launch->cluster[0] ? launch->cluster : kernel->function.cluster;
    // A cluster's blocks must be near each other, so fewer fit.
    if (cluster[0] && device->backend->resident_clusters) {
        TRY(device->backend->resident_clusters(device->self, &kernel->function, launch, &clusters));
        most = clusters * (int)(cluster[0] * cluster[1] * cluster[2]);
    }
    if (blocks <= (uint64_t)most) return KJIT_OK;
    return FAIL(KJIT_ERROR_RESOURCES,
                "%s: the cooperative grid has %" PRIu64
                " blocks, over the limit of %d that the device holds at once",
                kernel->attributes.info->name, blocks, most);
}

// Leaves `grid[0]` at 0 where there is nothing to launch.
static kjit_status read_shape(const kjit_device_info *device, const kjit_kernel_attributes *kernel,
                              const kjit_config *config, int64_t grid[3], int64_t block[3]) {
    const char *name = kernel->info->name;
    bool by_threads = is_set(config->threads);
    if (by_threads && is_set(config->grid))
        return FAIL(KJIT_ERROR_ARGUMENT, "%s: give .grid or .threads, not both", name);
    TRY(read_extent(name, by_threads ? "threads" : "grid", by_threads ? config->threads : config->grid,
                    grid));
    TRY(read_extent(name, "block", config->block, block));
    if (grid[0] == 0) return KJIT_OK;
    if (kernel->block[0] && is_set(config->block) && memcmp(block, kernel->block, sizeof kernel->block) != 0)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "%s: the source fixes the block at %" PRId64 " x %" PRId64 " x %" PRId64
                    " threads; give that as .block, or none",
                    name, kernel->block[0], kernel->block[1], kernel->block[2]);
    if (kernel->block[0])
        memcpy(block, kernel->block, sizeof kernel->block);
    else if (by_threads && !is_set(config->block))
        pick_block(device, kernel->max_block_threads, grid, block);
    if (block[0] == 0)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "%s: .block has no x; set it, or give .threads alone and kjit picks the block", name);
    for (int i = 0; by_threads && i < 3; i++) grid[i] = divide_up(grid[i], block[i]);
    return KJIT_OK;
}

static bool has_hints(const kjit_config *config) {
    return (config->priority | config->shared_carveout) || config->attribute_count;
}

static kjit_status check_hints(const char *name, const kjit_config *config) {
    static const char *const MEMBERS[] = {[LAUNCH_COOPERATIVE] = ".flags",
                                          [LAUNCH_CLUSTER] = ".cluster",
                                          [LAUNCH_DEPENDENT] = ".flags",
                                          [LAUNCH_PRIORITY] = ".priority",
                                          [LAUNCH_CARVEOUT] = ".shared_carveout"};
    const struct launch_attribute *attributes = config->attributes;
    if (config->priority < 0)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "%s: .priority is %d; it counts up from 0, where the driver's counts down", name,
                    config->priority);
    if (config->shared_carveout < KJIT_CARVEOUT_LEAST || config->shared_carveout > 100)
        return FAIL(KJIT_ERROR_ARGUMENT, "%s: .shared_carveout is %d, which is no percentage", name,
                    config->shared_carveout);
    if (config->attribute_count > MOST_LAUNCH_ATTRIBUTES || (config->attribute_count && !attributes))
        return FAIL(KJIT_ERROR_ARGUMENT, "%s: .attribute_count is %zu, but %s", name, config->attribute_count,
                    attributes ? "the limit is 32" : ".attributes is NULL");
    for (size_t i = 0; i < config->attribute_count; i++)
        if ((unsigned)attributes[i].id < COUNT_OF(MEMBERS) && MEMBERS[attributes[i].id])
            return FAIL(KJIT_ERROR_ARGUMENT, "%s: .attributes[%zu] is one that kjit checks and sets; use %s",
                        name, i, MEMBERS[attributes[i].id]);
    return KJIT_OK;
}

__attribute__((noinline)) static kjit_status shape_in_full(kjit_device *device, struct binding *kernel,
                                                           const kjit_config *config, struct launch *out) {
    const kjit_kernel_attributes *attributes = &kernel->attributes;
    *out = (struct launch){.cooperative = config->flags & KJIT_LAUNCH_COOPERATIVE,
                           .dependent = config->flags & KJIT_LAUNCH_DEPENDENT,
                           .has_hints = has_hints(config)};
    if (out->has_hints) {
        TRY(check_hints(attributes->info->name, config));
        out->hints =
            (struct launch_hints){config->attributes, config->priority, (int16_t)config->shared_carveout,
                                  (uint16_t)config->attribute_count};
    }
    if (config->flags & ~(uint64_t)(KJIT_LAUNCH_COOPERATIVE | KJIT_LAUNCH_DEPENDENT))
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "%s: .flags is %#" PRIx64 ", which has a flag that kjit " KJIT_VERSION " does not know",
                    attributes->info->name, config->flags);
    int64_t grid[3], block[3];
    TRY(read_shape(&device->info, attributes, config, grid, block));
    if (grid[0] == 0) return KJIT_OK;
    TRY(kjit_check_block(&device->info, attributes, block, config->shared_bytes));
    TRY(check_axes(attributes->info->name, "grid", grid, device->info.max_grid));
    if (is_set(config->cluster) || is_set(attributes->cluster))
        TRY(fit_cluster(&device->info, attributes, config, grid, out));
    for (int i = 0; i < 3; i++) {
        out->grid[i] = (uint32_t)grid[i];
        out->block[i] = (uint32_t)block[i];
    }
    out->shared_bytes = (uint32_t)config->shared_bytes;
    return out->cooperative ? check_resident(device, kernel, out) : KJIT_OK;
}

// The usual launch, of one dimension and within the limits, in far fewer instructions. It gives what
// shape_in_full would, and leaves any other launch to that.
static bool shape_simply(const kjit_device_info *device, const kjit_kernel_attributes *kernel,
                         const kjit_config *config, struct launch *out) {
    const int64_t *given = config->threads, *other = config->grid, *block = config->block;
    if (!given[0]) given = config->grid, other = config->threads;
    bool flat = (uint64_t)(given[1] | given[2] | block[1] | block[2]) <= 1;
    if (!flat || is_set(other) || is_set(config->cluster) || (kernel->cluster[0] | kernel->block[0]) ||
        config->flags & ~(uint64_t)KJIT_LAUNCH_DEPENDENT || has_hints(config))
        return false;
    int64_t blocks = given[0], threads = block[0], most = kernel->max_block_threads;
    if (blocks < 1 || config->shared_bytes > kernel->max_dynamic_shared_bytes) return false;
    if (given == config->threads && !is_set(block))
        threads = least(blocks, least(most, PREFERRED_BLOCK_THREADS));
    if (threads < 1 || threads > most) return false;
    if (given == config->threads) blocks = divide_up(blocks, threads);
    *out = (struct launch){.grid = {(uint32_t)blocks, 1, 1},
                           .block = {(uint32_t)threads, 1, 1},
                           .shared_bytes = (uint32_t)config->shared_bytes,
                           .dependent = config->flags};
    return blocks <= device->max_grid[0];
}

kjit_status kjit_shape(kjit_device *device, struct binding *kernel, const kjit_config *config,
                       struct launch *out) {
    if (!shape_simply(&device->info, &kernel->attributes, config, out))
        TRY(shape_in_full(device, kernel, config, out));
    return kjit_device_stream(device, config->stream, &out->stream);
}
