// Random numbers through cuRAND: its device generators on a GPU, and its host ones on the emulator. Where
// cuRAND would refuse the count or the address, the numbers are made in a buffer and copied.
//
// cuRAND waits for the whole context as it seeds, which ruins any capture there. So seeding is not left for
// the first use, and is refused while kjit knows of a capture.
#include "base/settings.h"
#include "base/types/types.h"
#include "device/span.h"
#include "ops/curand.h"

#include <kjit/random.h>
#include <kjit/stream.h>

#include <math.h>

static const struct kind {
    const char *name;
    int code;            // A curandRngType_t.
    unsigned sobol_size; // Of the integers that a quasi-random generator makes; 0 for the others.
    bool takes_offset;
} kinds[] = {
    [KJIT_RANDOM_XORWOW] = {"XORWOW", 101, 0, true},
    [KJIT_RANDOM_MRG32K3A] = {"MRG32k3a", 121, 0, true},
    [KJIT_RANDOM_MTGP32] = {"MTGP32", 141, 0, false},
    [KJIT_RANDOM_MT19937] = {"MT19937", 142, 0, false},
    [KJIT_RANDOM_PHILOX] = {"Philox", 161, 0, true},
    [KJIT_RANDOM_SOBOL32] = {"Sobol32", 201, 4, true},
    [KJIT_RANDOM_SCRAMBLED_SOBOL32] = {"scrambled Sobol32", 202, 4, true},
    [KJIT_RANDOM_SOBOL64] = {"Sobol64", 203, 8, true},
    [KJIT_RANDOM_SCRAMBLED_SOBOL64] = {"scrambled Sobol64", 204, 8, true},
};

enum { MAX_DIMENSIONS = 20000 };

// cuRAND stores several elements at once. Where it is not aligned for that, it reports success and
// the context is lost.
enum { ALIGNED_ELEMENTS = 4 };

// Output that cuRAND cannot write in place is made this many elements at a time, and copied.
enum { CHUNK_ELEMENTS = 1 << 24 };

// cuRAND takes a size_t, but some of its generators count in 32 bits, and report success all the same.
enum { MOST_ELEMENTS_A_CALL = 1 << 28 };

struct kjit_random {
    struct resource resource;
    kjit_device *device;
    const struct kind *kind;
    uint32_t dimensions;
    pthread_mutex_t lock;
    void *generator;
    uint64_t seed, offset; // For the next generator that is made.
    kjit_event *last_use;  // Its state is on the device, so two streams must not use it at once.
};

struct request {
    kjit_random *random;
    void *to;
    size_t count, size;
    kjit_distribution distribution;
    double mean, deviation;
    kjit_stream *stream;
};

static kjit_status in_context(const kjit_random *random, const kjit_stream *stream, stream_work work,
                              void *argument) {
    const kjit_device *device = random->device;
    if (!device->backend->in_context) return work(argument, NULL);
    return device->backend->in_context(device->self, stream ? stream->handle : NULL, work, argument);
}

static kjit_status destroy_generator(void *generator, void *stream) {
    (void)stream;
    if (generator) kjit_curand.curandDestroyGenerator(generator);
    return KJIT_OK;
}

static kjit_status configure(const kjit_random *random, void *generator) {
    if (random->kind->sobol_size)
        TRY(CURAND(curandSetQuasiRandomGeneratorDimensions, generator, random->dimensions));
    else
        TRY(CURAND(curandSetPseudoRandomGeneratorSeed, generator, random->seed));
    return random->offset ? CURAND(curandSetGeneratorOffset, generator, random->offset) : KJIT_OK;
}

static kjit_status replace_generator(void *argument, void *stream) {
    kjit_random *random = argument;
    void *fresh;
    if (random->device->context && (stream || kjit_gpu_is_capturing(random->device)))
        return FAIL(
            KJIT_ERROR_ARGUMENT,
            "cannot make or seed a generator while a graph is being recorded on this GPU, since cuRAND "
            "would ruin the recording; do it before the recording begins");
    // Only a new generator surely starts over: to set the seed again rewinds none, and some cannot seek.
    TRY(random->device->context ? CURAND(curandCreateGenerator, &fresh, random->kind->code)
                                : CURAND(curandCreateGeneratorHost, &fresh, random->kind->code));
    kjit_status status = configure(random, fresh);
    if (status == KJIT_OK && random->device->context) status = CURAND(curandGenerateSeeds, fresh);
    destroy_generator(status == KJIT_OK ? random->generator : fresh, stream);
    if (status == KJIT_OK) random->generator = fresh;
    return status;
}

kjit_status kjit_random_seed(kjit_random *random, uint64_t seed, uint64_t offset) {
    REQUIRE(random);
    if (seed && random->kind->sobol_size)
        return FAIL(KJIT_ERROR_ARGUMENT, "%s is quasi-random and takes no seed; give it an offset",
                    random->kind->name);
    if (offset && !random->kind->takes_offset)
        return FAIL(KJIT_ERROR_ARGUMENT, "%s takes no offset; give it another seed", random->kind->name);
    TRY(kjit_device_not_recording(random->device, "seed a generator"));
    pthread_mutex_lock(&random->lock);
    random->seed = seed;
    random->offset = offset;
    kjit_status status = kjit_event_wait(random->last_use);
    if (status == KJIT_OK) status = in_context(random, NULL, replace_generator, random);
    pthread_mutex_unlock(&random->lock);
    return status;
}

static void release_random(struct resource *resource) {
    kjit_random *random = (kjit_random *)resource;
    if (random->generator) {
        (void)kjit_event_wait(random->last_use);
        (void)in_context(random, NULL, destroy_generator, random->generator);
    }
    kjit_event_destroy(random->last_use); // It is older, so a device that closes has not yet released it.
    pthread_mutex_destroy(&random->lock);
    free(random);
}

static kjit_status check_desc(const kjit_random_desc *desc) {
    if ((unsigned)desc->kind >= COUNT_OF(kinds))
        return FAIL(KJIT_ERROR_ARGUMENT, ".kind is %d, which is no kjit_random_kind", (int)desc->kind);
    uint32_t most = kinds[desc->kind].sobol_size ? MAX_DIMENSIONS : 1;
    if (desc->dimensions <= most) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, ".dimensions is %u, but %s has at most %u", desc->dimensions,
                kinds[desc->kind].name, most);
}

kjit_status kjit_random_create_sized(kjit_device *device, const kjit_random_desc *desc, size_t desc_size,
                                     kjit_random **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    kjit_random_desc wanted;
    TRY(kjit_copy_options("kjit_random_desc", &wanted, sizeof wanted, desc, desc_size));
    TRY(check_desc(&wanted));
    TRY(kjit_curand_load(wanted.cuda_home, device->info.major * 10 + device->info.minor));
    kjit_random *random = malloc(sizeof *random);
    if (!random) return FAIL_NO_MEMORY();
    *random = (kjit_random){.device = device,
                            .kind = &kinds[wanted.kind],
                            .dimensions = wanted.dimensions ? wanted.dimensions : 1,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    kjit_status status = kjit_event_create(device, &random->last_use);
    if (status == KJIT_OK) status = kjit_random_seed(random, wanted.seed, wanted.offset);
    if (status != KJIT_OK) {
        CLEAN_UP(release_random(&random->resource));
        return status;
    }
    kjit_device_own(device, &random->resource, release_random);
    *out = random;
    return KJIT_OK;
}

void kjit_random_destroy(kjit_random *random) {
    if (random) kjit_device_release(random->device, &random->resource);
}

static kjit_status generate(void *argument, void *stream) {
    const struct request *r = argument;
    void *generator = r->random->generator;
    if (r->random->device->context) TRY(CURAND(curandSetStream, generator, stream));
    bool wide = r->size == 8;
    float mean = (float)r->mean, deviation = (float)r->deviation;
    switch (r->distribution) {
    case KJIT_DISTRIBUTION_UNIFORM:
        return wide ? CURAND(curandGenerateUniformDouble, generator, r->to, r->count)
                    : CURAND(curandGenerateUniform, generator, r->to, r->count);
    case KJIT_DISTRIBUTION_NORMAL:
        return wide ? CURAND(curandGenerateNormalDouble, generator, r->to, r->count, r->mean, r->deviation)
                    : CURAND(curandGenerateNormal, generator, r->to, r->count, mean, deviation);
    case KJIT_DISTRIBUTION_LOG_NORMAL:
        return wide ? CURAND(curandGenerateLogNormalDouble, generator, r->to, r->count, r->mean, r->deviation)
                    : CURAND(curandGenerateLogNormal, generator, r->to, r->count, mean, deviation);
    default: // A pseudo-random 64-bit integer is two of 32 bits.
        return r->random->kind->sobol_size == 8
                   ? CURAND(curandGenerateLongLong, generator, r->to, r->count)
                   : CURAND(curandGenerate, generator, r->to, r->count * r->size / 4);
    }
}

// How many cuRAND must make, for `count` to be had.
static size_t padded(const struct request *request, size_t count) {
    bool pairs = !request->random->kind->sobol_size && request->distribution >= KJIT_DISTRIBUTION_NORMAL;
    return count + (pairs ? count % 2 : 0);
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static kjit_status generate_in_place(const struct request *request) {
    struct request part = *request;
    for (size_t done = 0; done < request->count; done += part.count) {
        part.to = (char *)request->to + done * request->size;
        part.count = least(request->count - done, MOST_ELEMENTS_A_CALL);
        TRY(in_context(request->random, request->stream, generate, &part));
    }
    return KJIT_OK;
}

// The dimensions of a quasi-random sequence are rows. Each round makes up to `chunk` more of each row.
static kjit_status generate_and_copy(const struct request *request, void *scratch, size_t chunk) {
    kjit_device *device = request->random->device;
    size_t rows = request->random->dimensions, length = request->count / rows, size = request->size;
    struct request part = *request;
    part.to = scratch;
    for (size_t done = 0; done < length; done += chunk) {
        size_t count = least(length - done, chunk);
        part.count = padded(request, count) * rows;
        TRY(in_context(request->random, request->stream, generate, &part));
        kjit_pointer to = {.address = (char *)request->to + done * size}, from = {.address = scratch};
        TRY(kjit_memory_copy_2d(device, to, length * size, from, count * size, count * size, rows,
                                request->stream, !device->context));
    }
    return KJIT_OK;
}

static kjit_status generate_aside(const struct request *request) {
    kjit_device *device = request->random->device;
    size_t rows = request->random->dimensions;
    size_t chunk = least(request->count, CHUNK_ELEMENTS) / rows;
    size_t bytes = padded(request, chunk) * rows * request->size;
    void *scratch = NULL;
    if (device->context)
        TRY(kjit_alloc_async(device, &scratch, bytes, request->stream));
    else if (!(scratch = malloc(bytes)))
        return FAIL_NO_MEMORY();
    kjit_status status = generate_and_copy(request, scratch, chunk);
    if (device->context)
        CLEAN_UP(kjit_free_async(device, &scratch, request->stream));
    else
        free(scratch);
    return status;
}

static kjit_status fill(struct request *request) {
    kjit_random *random = request->random;
    bool in_place = random->device->context &&
                    (uintptr_t)request->to % (ALIGNED_ELEMENTS * request->size) == 0 &&
                    padded(request, request->count) == request->count &&
                    (random->dimensions == 1 || request->count <= MOST_ELEMENTS_A_CALL);
    TRY(kjit_stream_after_event(random->device, request->stream, random->last_use));
    kjit_status status = in_place ? generate_in_place(request) : generate_aside(request);
    // After a failure too, since some of the work may be running.
    kjit_status recorded = kjit_event_record(random->last_use, request->stream);
    return recorded == KJIT_OK ? status : recorded;
}

static kjit_status check_type(const struct kind *kind, kjit_type type, kjit_distribution distribution) {
    bool bits = distribution == KJIT_DISTRIBUTION_BITS;
    bool integer = type.pointee_kind == KJIT_KIND_SIGNED || type.pointee_kind == KJIT_KIND_UNSIGNED;
    if (!(bits ? integer : type.pointee_kind == KJIT_KIND_FLOAT) ||
        (type.pointee_size != 4 && type.pointee_size != 8))
        return FAIL(KJIT_ERROR_ARGUMENT, "the destination is %s, but must point to %s",
                    kjit_type_spell(type).text, bits ? "32- or 64-bit integers" : "float or double");
    if (bits && kind->sobol_size && kind->sobol_size != type.pointee_size)
        return FAIL(KJIT_ERROR_ARGUMENT, "%s makes only %u-bit integers", kind->name, kind->sobol_size * 8);
    return KJIT_OK;
}

static kjit_status check_request(const struct request *r, kjit_pointer to) {
    TRY(kjit_pointer_check_writable(to));
    TRY(check_type(r->random->kind, to.type, r->distribution));
    bool finite = r->size == 8 ? isfinite(r->mean) && isfinite(r->deviation)
                               : isfinite((float)r->mean) && isfinite((float)r->deviation);
    if (!finite || r->deviation < 0)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "the mean, %g, and the deviation, %g, must be finite in the elements' type, and the "
                    "deviation not negative",
                    r->mean, r->deviation);
    if (r->count % r->random->dimensions)
        return FAIL(KJIT_ERROR_ARGUMENT, "the count, %zu, is no multiple of the generator's %u dimensions",
                    r->count, r->random->dimensions);
    // A replay would repeat the numbers.
    TRY(kjit_device_not_recording(r->random->device, "make random numbers"));
    void *handle;
    TRY(kjit_device_running_stream(r->random->device, r->stream, "make random numbers", &handle));
    return r->count ? kjit_span_check_elements(r->random->device, r->stream, r->to, r->count, r->size,
                                               "the destination")
                    : KJIT_OK;
}

kjit_status kjit_random_fill(kjit_random *random, kjit_pointer to, size_t count,
                             kjit_distribution distribution, double mean, double deviation,
                             kjit_stream *stream) {
    static const char *const macros[] = {[KJIT_DISTRIBUTION_BITS] = "kjit_random_bits",
                                         [KJIT_DISTRIBUTION_UNIFORM] = "kjit_random_uniform",
                                         [KJIT_DISTRIBUTION_NORMAL] = "kjit_random_normal",
                                         [KJIT_DISTRIBUTION_LOG_NORMAL] = "kjit_random_log_normal"};
    if ((unsigned)distribution >= COUNT_OF(macros))
        return FAIL(KJIT_ERROR_ARGUMENT, "%d is no kjit_distribution", (int)distribution);
    REQUIRE_FOR(macros[distribution], random);
    struct request request = {random, (void *)to.address, count, to.type.pointee_size, distribution,
                              mean,   deviation,          stream};
    TRY(check_request(&request, to));
    if (count == 0) return KJIT_OK;
    pthread_mutex_lock(&random->lock);
    kjit_status status = fill(&request);
    pthread_mutex_unlock(&random->lock);
    return status;
}
