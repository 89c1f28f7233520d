/// Signal operations: set, copy, threshold and convert, element by element.
///
/// They take pointers to 8-, 16- and 32-bit integers, float and double, anywhere within memory that the
/// device can reach, and any count. Each queues one kernel on `stream` and returns. Where NPP has the
/// operation, the results are the same bit for bit. The macros evaluate each argument once.
#ifndef KJIT_SIGNAL_H
#define KJIT_SIGNAL_H

#include <kjit/image.h>
#include <kjit/memory.h>

/// Sets each element to `value`, which the element type must be able to hold.
#define kjit_signal_set(device, to, count, value, stream) \
    kjit_signal_set_typed(device, KJIT_SIZED_POINTER_(to), count, value, stream)

/// Copies elements of any type, structs too. The two must not overlap.
#define kjit_signal_copy(device, to, from, count, stream)                                                 \
    kjit_signal_copy_typed(device, KJIT_POINTER_BESIDE_(to, from), KJIT_POINTER_BESIDE_(from, to), count, \
                           stream)

typedef enum kjit_comparison { KJIT_LESS = 0, KJIT_GREATER = 1 } kjit_comparison;

/// Copies, and puts `level` in place of each element that is less, or greater. A NaN stays.
/// `to` may be `from`.
#define kjit_signal_threshold(device, to, from, count, comparison, level, stream)                  \
    kjit_signal_threshold_typed(device, KJIT_SIZED_POINTER_(to), KJIT_SIZED_POINTER_(from), count, \
                                comparison, level, stream)

typedef enum kjit_rounding {
    KJIT_ROUND_NEAREST_EVEN = 0, ///< 2.5 gives 2. NPP calls it near.
    KJIT_ROUND_NEAREST_AWAY = 1, ///< 2.5 gives 3. NPP calls it financial.
    KJIT_ROUND_TOWARD_ZERO = 2,
} kjit_rounding;

/// Converts between any two of the types: to[i] = from[i] / 2^scale, where `scale` is from -126 to 126.
/// An integer result is rounded as asked and saturates, and a NaN gives 0. A floating one is the nearest.
/// `to` may have the address of `from` where the two types have one size.
/// Two exceptions follow NPP: a double NaN gives INT32_MIN as an int32_t, and an int32_t on its way to an
/// int16_t with KJIT_ROUND_NEAREST_AWAY is first rounded to a float.
#define kjit_signal_convert(device, to, from, count, rounding, scale, stream)                              \
    kjit_signal_convert_typed(device, KJIT_SIZED_POINTER_(to), KJIT_SIZED_POINTER_(from), count, rounding, \
                              scale, stream)

KJIT_API kjit_status kjit_signal_prepare_sized(kjit_device *device, const kjit_module_desc *settings,
                                               size_t settings_size);

/// Loads the operations' kernels now, which the first operation otherwise does. `settings` may be NULL, or
/// say where the cache and the toolkit are; it names no source and no option. Once they are loaded, this
/// does nothing.
static inline kjit_status kjit_signal_prepare(kjit_device *device, const kjit_module_desc *settings) {
    return kjit_signal_prepare_sized(device, settings, sizeof *settings);
}

/// The functions behind the macros.
KJIT_API kjit_status kjit_signal_set_typed(kjit_device *device, kjit_pointer to, size_t count, double value,
                                           kjit_stream *stream);
KJIT_API kjit_status kjit_signal_copy_typed(kjit_device *device, kjit_pointer to, kjit_pointer from,
                                            size_t count, kjit_stream *stream);
KJIT_API kjit_status kjit_signal_threshold_typed(kjit_device *device, kjit_pointer to, kjit_pointer from,
                                                 size_t count, kjit_comparison comparison, double level,
                                                 kjit_stream *stream);
KJIT_API kjit_status kjit_signal_convert_typed(kjit_device *device, kjit_pointer to, kjit_pointer from,
                                               size_t count, kjit_rounding rounding, int scale,
                                               kjit_stream *stream);

#endif
