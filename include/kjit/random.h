/// Random numbers, from cuRAND. The emulator uses cuRAND's host generators.
///
/// Each call fills `count` elements, anywhere within memory that the device can reach, as work on `stream`.
/// Calls on one generator take effect in the order they were made, on whatever streams.
#ifndef KJIT_RANDOM_H
#define KJIT_RANDOM_H

#include <kjit/memory.h>

typedef struct kjit_random kjit_random;

typedef enum kjit_random_kind {
    KJIT_RANDOM_XORWOW = 0, ///< cuRAND's default.
    KJIT_RANDOM_MRG32K3A = 1,
    KJIT_RANDOM_MTGP32 = 2,  ///< Takes no offset.
    KJIT_RANDOM_MT19937 = 3, ///< Takes no offset, and needs seconds to start on the emulator.
    KJIT_RANDOM_PHILOX = 4,
    KJIT_RANDOM_SOBOL32 = 5, ///< This and the rest are quasi-random, and take no seed.
    KJIT_RANDOM_SCRAMBLED_SOBOL32 = 6,
    KJIT_RANDOM_SOBOL64 = 7,
    KJIT_RANDOM_SCRAMBLED_SOBOL64 = 8,
} kjit_random_kind;

typedef struct kjit_random_desc {
    kjit_random_kind kind;
    /// For Sobol, up to 20000. A count must be a multiple of it, and each dimension's values come together.
    /// Default: 1.
    uint32_t dimensions;
    uint64_t seed;
    uint64_t offset; ///< How far into the sequence to start.
    /// The toolkit whose cuRAND to use. Default: as for a module. A process keeps the first cuRAND it loads.
    const char *cuda_home;
} kjit_random_desc;

KJIT_API kjit_status kjit_random_create_sized(kjit_device *device, const kjit_random_desc *desc,
                                              size_t desc_size, kjit_random **out);

/// Makes a generator, which the device owns. `desc` may be NULL. This and kjit_random_seed wait for the
/// device, and are refused while kjit knows of a recording or a capture on its GPU.
static inline kjit_status kjit_random_create(kjit_device *device, const kjit_random_desc *desc,
                                             kjit_random **out) {
    return kjit_random_create_sized(device, desc, sizeof *desc, out);
}

/// NULL is harmless.
KJIT_API void kjit_random_destroy(kjit_random *random);

/// Starts over, exactly as a new generator with this seed and offset would.
KJIT_API kjit_status kjit_random_seed(kjit_random *random, uint64_t seed, uint64_t offset);

/// Floats or doubles in (0, 1].
#define kjit_random_uniform(random, to, count, stream) \
    kjit_random_fill(random, KJIT_SIZED_POINTER_(to), count, KJIT_DISTRIBUTION_UNIFORM, 0, 0, stream)

/// Floats or doubles. A pseudo-random generator makes them in pairs, so an odd count drops one.
#define kjit_random_normal(random, to, count, mean, deviation, stream)                                  \
    kjit_random_fill(random, KJIT_SIZED_POINTER_(to), count, KJIT_DISTRIBUTION_NORMAL, mean, deviation, \
                     stream)

/// The same for values whose logarithm has this mean and standard deviation.
#define kjit_random_log_normal(random, to, count, mean, deviation, stream)                                  \
    kjit_random_fill(random, KJIT_SIZED_POINTER_(to), count, KJIT_DISTRIBUTION_LOG_NORMAL, mean, deviation, \
                     stream)

/// 32- or 64-bit integers, with every bit random. A Sobol generator makes only those of its own width.
#define kjit_random_bits(random, to, count, stream) \
    kjit_random_fill(random, KJIT_SIZED_POINTER_(to), count, KJIT_DISTRIBUTION_BITS, 0, 0, stream)

typedef enum kjit_distribution {
    KJIT_DISTRIBUTION_BITS = 0,
    KJIT_DISTRIBUTION_UNIFORM = 1,
    KJIT_DISTRIBUTION_NORMAL = 2,
    KJIT_DISTRIBUTION_LOG_NORMAL = 3,
} kjit_distribution;

/// The function behind the macros.
KJIT_API kjit_status kjit_random_fill(kjit_random *random, kjit_pointer to, size_t count,
                                      kjit_distribution distribution, double mean, double deviation,
                                      kjit_stream *stream);

#endif
