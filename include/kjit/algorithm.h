/// Parallel algorithms, fused with the caller's expressions.
///
/// An expression is CUDA text over the index `i`, a `long long` from 0 to `count` - 1, and over the operands
/// that follow it, which go by their names in the caller's C:
///
///     kjit_reduce(gpu, stream, n, &sum, KJIT_SUM, "x[i] * y[i]", x, y);
///
/// The first call with new texts or types builds a module through the cache, even for a count of 0, and the
/// device keeps it. A call whose result is in host memory waits for it. The others queue their work and
/// return. The macros take up to 64 operands, and evaluate each argument once.
#ifndef KJIT_ALGORITHM_H
#define KJIT_ALGORITHM_H

#include <kjit/complex.h>
#include <kjit/launch.h>

/// kjit_for_each(device, stream, count, statement, operands...) runs the statement for each i, in any order.
#define kjit_for_each(device, stream, count, ...) \
    kjit_for_each_args(device, stream, count, KJIT_OPERANDS_(#__VA_ARGS__, __VA_ARGS__))

/// kjit_reduce(device, stream, count, result, op, value, operands...) folds the values, each converted to the
/// type of `*result`, which is in host or device memory. With none it gives the identity.
#define kjit_reduce(device, stream, count, result, op, ...)           \
    kjit_reduce_args(device, stream, count, KJIT_OUTPUT_(result), op, \
                     KJIT_OPERANDS_(#__VA_ARGS__, __VA_ARGS__))

/// kjit_argmin(device, stream, count, place, value, operands...) sets the size_t `*place`, in host or device
/// memory, to the first i with the lowest value, or with a NaN. With no values it gives 0.
#define kjit_argmin(device, stream, count, place, ...) \
    kjit_argmin_args(device, stream, count, place, KJIT_OPERANDS_(#__VA_ARGS__, __VA_ARGS__))
#define kjit_argmax(device, stream, count, place, ...) \
    kjit_argmax_args(device, stream, count, place, KJIT_OPERANDS_(#__VA_ARGS__, __VA_ARGS__))

/// kjit_reduce_bins(device, stream, count, bins, bin_count, op, key, value, operands...) sets each bin to the
/// fold of the values whose integer key is its index. A value whose key names no bin is not evaluated.
#define kjit_reduce_bins(device, stream, count, bins, bin_count, op, key, ...)           \
    kjit_reduce_bins_args(device, stream, count, KJIT_OUTPUT_(bins), bin_count, op, key, \
                          KJIT_OPERANDS_(#__VA_ARGS__, __VA_ARGS__))

/// kjit_scan(device, stream, count, out, op, value, operands...) sets out[i] to the fold of the values up to
/// and including i. The exclusive scan leaves value i out, and so starts with the identity.
#define kjit_scan(device, stream, count, out, op, ...) \
    kjit_scan_args(device, stream, count, KJIT_OUTPUT_(out), op, KJIT_OPERANDS_(#__VA_ARGS__, __VA_ARGS__))
#define kjit_scan_exclusive(device, stream, count, out, op, ...)           \
    kjit_scan_exclusive_args(device, stream, count, KJIT_OUTPUT_(out), op, \
                             KJIT_OPERANDS_(#__VA_ARGS__, __VA_ARGS__))

/// kjit_select(device, stream, count, out, kept, condition, value, operands...) evaluates the value where the
/// condition holds, and writes those in order. The size_t `*kept`, in host or device memory, gets their
/// number. `out` needs room for `count`. As KJIT_ARRAY(out, room) it gets the first `room`, and `*kept`
/// counts them all.
#define kjit_select(device, stream, count, out, kept, condition, ...)           \
    kjit_select_args(device, stream, count, KJIT_OUTPUT_(out), kept, condition, \
                     KJIT_OPERANDS_(#__VA_ARGS__, __VA_ARGS__))

/// kjit_sort(device, stream, count, keys) sorts real numbers in place. -0 comes before 0, and every NaN last.
/// Descending is the reverse of that order. KJIT_USING may follow.
#define kjit_sort(device, stream, count, ...) \
    KJIT_SORT_(device, stream, count, KJIT_ASCENDING, 1, __VA_ARGS__)
#define kjit_sort_descending(device, stream, count, ...) \
    KJIT_SORT_(device, stream, count, KJIT_DESCENDING, 1, __VA_ARGS__)

/// kjit_sort_pairs(device, stream, count, keys, values) moves a value of any type with each key. Equal keys
/// keep their order.
#define kjit_sort_pairs(device, stream, count, ...) \
    KJIT_SORT_(device, stream, count, KJIT_ASCENDING, 2, __VA_ARGS__)
#define kjit_sort_pairs_descending(device, stream, count, ...) \
    KJIT_SORT_(device, stream, count, KJIT_DESCENDING, 2, __VA_ARGS__)

typedef enum kjit_order { KJIT_ASCENDING = 0, KJIT_DESCENDING = 1 } kjit_order;

typedef enum kjit_operator_kind {
    KJIT_OPERATOR_TEXT = 0,
    KJIT_OPERATOR_SUM = 1,
    KJIT_OPERATOR_PRODUCT = 2,
    KJIT_OPERATOR_MIN = 3,
    KJIT_OPERATOR_MAX = 4,
} kjit_operator_kind;

typedef struct kjit_operator {
    kjit_operator_kind kind;
    const char *text, *identity; ///< For KJIT_OPERATOR_TEXT.
} kjit_operator;

/// A minimum or a maximum is NaN if any value is, and takes -0 for less than 0.
#define KJIT_SUM KJIT_LITERAL_(kjit_operator, KJIT_OPERATOR_SUM, NULL, NULL)
#define KJIT_PRODUCT KJIT_LITERAL_(kjit_operator, KJIT_OPERATOR_PRODUCT, NULL, NULL)
#define KJIT_MIN KJIT_LITERAL_(kjit_operator, KJIT_OPERATOR_MIN, NULL, NULL)
#define KJIT_MAX KJIT_LITERAL_(kjit_operator, KJIT_OPERATOR_MAX, NULL, NULL)

/// An expression that joins `a` with the later `b`, and one for its identity: KJIT_OPERATOR("a | b", "0").
/// It must be associative, and need not commute. Both may use the operands.
#define KJIT_OPERATOR(text, identity) KJIT_LITERAL_(kjit_operator, KJIT_OPERATOR_TEXT, text, identity)

/// What an algorithm takes after its texts, or an output. In zero, a member is not given.
typedef struct kjit_operand {
    const char *name;      ///< In the texts. An output needs none.
    kjit_arg arg;          ///< As for a launch.
    const char *type_name; ///< The device's name for its type, or its pointee's. Numbers need none.
    size_t count;          ///< With `has_count`: the texts use only this many elements from the pointer on.
    bool has_count;
    /// In place of all the above: KJIT_USING's desc, and that struct's size.
    const kjit_module_desc *settings;
    size_t settings_size;
    const char *spelling_; ///< The macros' own: their arguments as written. Leave zero.
} kjit_operand;

#include <kjit/detail/operand.h>

/// The kjit_operand of an expression, with no name. In C it lasts to the end of the block. In C++ it refers
/// to `x`, and must not outlive it. It and the next three go around each other, and around KJIT_CONSTANT.
#define KJIT_OPERAND(...) KJIT_OPERAND_((__VA_ARGS__))

/// Names an operand that is not a plain name: KJIT_NAMED(next, x + 1).
#define KJIT_NAMED(name, ...) kjit_operand_named_(KJIT_OPERAND(__VA_ARGS__), #name)

/// Gives the device's name for a struct, or for a pointer's elements: KJIT_AS(points, Point). It is checked
/// as in a launch. An output that has none takes the type of the value.
#define KJIT_AS(x, ...) kjit_operand_as_(KJIT_OPERAND(x), #__VA_ARGS__)

/// Says that only `count` elements from `pointer` on are used, so that an output may lie beside them.
#define KJIT_ARRAY(pointer, count) kjit_operand_array_(KJIT_OPERAND(pointer), count)

/// Among the operands: members of a kjit_module_desc. `.code` is a preamble, which the texts can use, and
/// which can include `.headers`, or what `.options` finds. The rest are the settings of any load.
#define KJIT_USING(...) \
    kjit_operand_using_(KJIT_ADDRESS_(kjit_module_desc, __VA_ARGS__), sizeof(kjit_module_desc))

/// The functions behind the macros.
KJIT_API kjit_status kjit_for_each_args(kjit_device *device, kjit_stream *stream, size_t count,
                                        const char *statement, const kjit_operand *operands,
                                        size_t operand_count);
KJIT_API kjit_status kjit_reduce_args(kjit_device *device, kjit_stream *stream, size_t count,
                                      const kjit_operand *result, kjit_operator op, const char *value,
                                      const kjit_operand *operands, size_t operand_count);
KJIT_API kjit_status kjit_argmin_args(kjit_device *device, kjit_stream *stream, size_t count, size_t *place,
                                      const char *value, const kjit_operand *operands, size_t operand_count);
KJIT_API kjit_status kjit_argmax_args(kjit_device *device, kjit_stream *stream, size_t count, size_t *place,
                                      const char *value, const kjit_operand *operands, size_t operand_count);
KJIT_API kjit_status kjit_reduce_bins_args(kjit_device *device, kjit_stream *stream, size_t count,
                                           const kjit_operand *bins, size_t bin_count, kjit_operator op,
                                           const char *key, const char *value, const kjit_operand *operands,
                                           size_t operand_count);
KJIT_API kjit_status kjit_scan_args(kjit_device *device, kjit_stream *stream, size_t count,
                                    const kjit_operand *out, kjit_operator op, const char *value,
                                    const kjit_operand *operands, size_t operand_count);
KJIT_API kjit_status kjit_scan_exclusive_args(kjit_device *device, kjit_stream *stream, size_t count,
                                              const kjit_operand *out, kjit_operator op, const char *value,
                                              const kjit_operand *operands, size_t operand_count);
KJIT_API kjit_status kjit_select_args(kjit_device *device, kjit_stream *stream, size_t count,
                                      const kjit_operand *out, size_t *kept, const char *condition,
                                      const char *value, const kjit_operand *operands, size_t operand_count);

/// The first `arrays` operands, 1 or 2, are the keys and the values. Settings may follow.
KJIT_API kjit_status kjit_sort_args(kjit_device *device, kjit_stream *stream, size_t count, kjit_order order,
                                    size_t arrays, const kjit_operand *operands, size_t operand_count);

#endif
