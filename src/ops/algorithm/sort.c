// Drives the radix sort of modules/algorithms/sort.cuh. The keys go back and forth between the caller's array
// and scratch memory, a pass for each byte. A pass is one launch for each portion of the keys, since the
// counts that its tiles exchange have 30 bits.
#include "base/types/types.h"
#include "ops/algorithm/call.h"

#include <limits.h>

enum { DIGITS = 256, PORTION_KEYS = 1 << 29, MOST_CARRIED = 16, BLOCK = 384, COUNTING_THREADS = 1024 };
enum { COUNT_DIGITS, SWEEP, SORT_TILE };
enum { KEY_SIZE, VALUE_SIZE, VALUE_ALIGNMENT, THREADS, ITEMS, BLOCKS };

__extension__ typedef unsigned __int128 widest_key;

static const struct form form = {
    "algorithms/sort.cuh",
    {"KJIT_KEY_SIZE", "KJIT_VALUE_SIZE", "KJIT_VALUE_ALIGNMENT", "KJIT_THREADS", "KJIT_ITEMS", "KJIT_BLOCKS"},
    "using namespace kjit_algorithms;\n"
    "typedef Unsigned<KJIT_KEY_SIZE>::type kjit_key;\n"
    "typedef Sort<kjit_key, KJIT_VALUE_SIZE, KJIT_VALUE_ALIGNMENT, KJIT_THREADS, KJIT_ITEMS> "
    "kjit_sorter;",
    {[COUNT_DIGITS] = {"kjit_sort", "1024",
                       "const kjit_key *keys, u64 count, Order<kjit_key> order, u32 copies, u64 *starts, "
                       "uint4 *states, u64 quads",
                       "count_digits(keys, count, order, copies, starts, states, quads);", false, false},
     [SWEEP] =
         {"kjit_sort_pass", "KJIT_THREADS, KJIT_BLOCKS",
          "kjit_key *from, kjit_key *to, kjit_sorter::Value *values_from, kjit_sorter::Value *values_to, "
          "u32 count, Order<kjit_key> order, u32 pass, const u64 *starts, u64 *ends, u32 *states",
          "kjit_sorter::sweep<false>(from, to, values_from, values_to, count, order, pass, starts, ends, "
          "states);",
          false, false},
     [SORT_TILE] = {"kjit_sort_tile", "KJIT_THREADS, 1",
                    "kjit_key *keys, kjit_sorter::Value *values, u32 count, Order<kjit_key> order",
                    "kjit_sorter::sort_tile(keys, values, count, order);", false, false}}};

struct sort {
    struct call call;
    size_t key_size, value_size;
    char *keys[2], *values[2];          // The caller's, and the spare ones.
    char order[3 * sizeof(widest_key)]; // An Order, as the kernels take it.
    size_t tile, tiles, portion, shared_bytes;
    uint64_t *starts; // For each pass, and then two rows that the portions pass on to each other.
    uint32_t *states;
};

// Floating keys are turned until the NaNs with a sign bit come out above those with none.
static kjit_status set_order(struct sort *sort, const kjit_operand *keys, kjit_order order) {
    size_t size = sort->key_size;
    kjit_kind kind = kjit_operand_kind(keys);
    if (kind == KJIT_KIND_CHAR) kind = CHAR_MIN < 0 ? KJIT_KIND_SIGNED : KJIT_KIND_UNSIGNED;
    if (!kjit_operand_is_real(keys))
        return REFUSE(
            &sort->call,
            "the keys are %s, but must be real numbers; kjit_for_each can compute those for kjit_sort_pairs",
            keys->type_name ? keys->type_name : kjit_type_spell(keys->arg.type).text);
    if ((unsigned)order > KJIT_DESCENDING) return REFUSE(&sort->call, "%d is no kjit_order", (int)order);
    int fraction_bits = kind == KJIT_KIND_BFLOAT16 ? 7
                        : kind != KJIT_KIND_FLOAT  ? 0
                        : size == 2                ? 10
                        : size == 4                ? 23
                                                   : 52;
    widest_key sign = (widest_key)1 << (8 * size - 1), negative_nans = ((widest_key)1 << fraction_bits) - 1;
    const widest_key members[] = {fraction_bits ? sign - 1 : 0,
                                  fraction_bits || kind == KJIT_KIND_SIGNED ? sign - negative_nans : 0,
                                  order == KJIT_DESCENDING ? ~(widest_key)0 : 0};
    for (size_t i = 0; i < COUNT_OF(members); i++) memcpy(sort->order + i * size, &members[i], size);
    return KJIT_OK;
}

// The size of a Sort::Shared, whose tile has `pair` bytes for each key.
static size_t shared_bytes_of(size_t items, size_t pair) {
    size_t counters = BLOCK / 32 * DIGITS + DIGITS / 32;
    return DIGITS * sizeof(uint64_t) + counters * sizeof(uint32_t) + BLOCK * items * pair;
}

// The shapes are the fastest on an H200. Pairs gain from a tile that only compute capability 8.0 has room
// for.
static void set_shape(struct sort *sort) {
    size_t pair = sort->key_size + (sort->value_size <= MOST_CARRIED ? sort->value_size : sizeof(uint16_t));
    size_t items = kjit_clamp(192 / pair, 1, 22);
    if (!sort->value_size ||
        shared_bytes_of(items, pair) > kjit_device_describe(sort->call.device)->max_shared_bytes)
        items = kjit_clamp(128 / pair, 1, 24);
    size_t lowest_bits = (uintptr_t)sort->values[0] | sort->value_size | MOST_CARRIED;
    int *constants = sort->call.constants;
    constants[KEY_SIZE] = (int)sort->key_size;
    constants[VALUE_SIZE] = (int)sort->value_size;
    constants[VALUE_ALIGNMENT] = sort->value_size ? 1 << __builtin_ctzl(lowest_bits) : 1;
    constants[THREADS] = BLOCK;
    constants[ITEMS] = (int)items;
    constants[BLOCKS] = pair > 4 || sort->value_size ? 2 : 3;
    sort->tile = BLOCK * items;
    sort->tiles = kjit_divide_up(sort->call.count, sort->tile);
    sort->portion = PORTION_KEYS / sort->tile * sort->tile;
    sort->shared_bytes = shared_bytes_of(items, pair);
}

static kjit_arg order_of(const struct sort *sort) {
    return (kjit_arg){sort->order, {.kind = KJIT_KIND_RAW, .size = 3 * (uint32_t)sort->key_size}};
}

static kjit_status count_digits(const struct sort *sort) {
    enum { LEAST_SHARE = 4096, MOST_COPIES = 32 };
    const struct call *call = &sort->call;
    const kjit_device_info *info = kjit_device_describe(call->device);
    size_t counters = sort->key_size * DIGITS, copies = 1;
    size_t blocks = kjit_clamp(call->count / LEAST_SHARE, 1, (size_t)info->multiprocessors);
    while (copies < MOST_COPIES && 2 * copies * counters * sizeof(uint32_t) <= info->max_shared_bytes &&
           2 * copies * DIGITS <= call->count / blocks / 4)
        copies *= 2;
    TRY(kjit_zero_async(call->device, sort->starts, counters + 1, call->stream));
    return LAUNCH(call, COUNT_DIGITS, blocks, COUNTING_THREADS, copies * counters * sizeof(uint32_t),
                  ADDRESS(sort->keys[0]), NUMBER(call->count), order_of(sort), NUMBER(copies),
                  ADDRESS(sort->starts), ADDRESS(sort->states), NUMBER(sort->tiles * DIGITS / 4));
}

static kjit_status sweep(const struct sort *sort, size_t pass) {
    const struct call *call = &sort->call;
    size_t from = pass % 2, to = 1 - from;
    const uint64_t *starts = sort->starts + pass * DIGITS;
    for (size_t first = 0; first < call->count; first += sort->portion) {
        size_t count = kjit_clamp(call->count - first, 1, sort->portion);
        uint64_t *ends = sort->starts + (sort->key_size + first / sort->portion % 2) * DIGITS;
        const char *values = sort->value_size ? sort->values[from] + first * sort->value_size : NULL;
        TRY(LAUNCH(call, SWEEP, kjit_divide_up(count, sort->tile), BLOCK, sort->shared_bytes,
                   ADDRESS(sort->keys[from] + first * sort->key_size), ADDRESS(sort->keys[to]),
                   ADDRESS(values), ADDRESS(sort->values[to]), NUMBER(count), order_of(sort), NUMBER(pass),
                   ADDRESS(starts), ADDRESS(ends), ADDRESS(sort->states + first / sort->tile * DIGITS)));
        starts = ends;
    }
    return KJIT_OK;
}

static kjit_status run(const struct sort *sort) {
    const struct call *call = &sort->call;
    TRY(count_digits(sort));
    for (size_t pass = 0; pass < sort->key_size; pass++) TRY(sweep(sort, pass));
    if (sort->key_size % 2 == 0) return KJIT_OK;
    TRY(kjit_copy_async(call->device, sort->keys[0], sort->keys[1], call->count, call->stream));
    return kjit_copy_async(call->device, sort->values[0], sort->values[1], call->count * sort->value_size,
                           call->stream);
}

static size_t aligned(size_t size) {
    return kjit_divide_up(size, 256) * 256;
}

static kjit_status run_in_scratch(struct sort *sort) {
    const struct call *call = &sort->call;
    size_t values_at = aligned(call->count * sort->key_size);
    size_t starts_at = values_at + aligned(call->count * sort->value_size);
    size_t states_at = starts_at + (sort->key_size + 2) * DIGITS * sizeof(uint64_t);
    kjit_scratch scratch;
    TRY(kjit_scratch_take(call->device, call->stream, NULL,
                          states_at + sort->tiles * DIGITS * sizeof(uint32_t), &scratch));
    sort->keys[1] = scratch.address;
    sort->values[1] = sort->value_size ? sort->keys[1] + values_at : NULL;
    sort->starts = (void *)(sort->keys[1] + starts_at);
    sort->states = (void *)(sort->keys[1] + states_at);
    kjit_status status = run(sort);
    kjit_scratch_return(&scratch);
    return status;
}

kjit_status kjit_sort_args(kjit_device *device, kjit_stream *stream, size_t count, kjit_order order,
                           size_t arrays, const kjit_operand *operands, size_t operand_count) {
    static const char *const names[2][2] = {{"kjit_sort", "kjit_sort_descending"},
                                            {"kjit_sort_pairs", "kjit_sort_pairs_descending"}};
    static const char *const roles[] = {"the array of keys", "the array of values"};
    struct sort sort = {
        .call = {names[arrays == 2][order == KJIT_DESCENDING], device, stream, count, .form = &form}};
    struct call *call = &sort.call;
    struct array found[2] = {0};
    TRY(kjit_call_begin(call, operands, operand_count));
    if (arrays < 1 || arrays > 2 || call->operand_count != arrays)
        return REFUSE(call, "it takes %s, but was given %zu arrays", arrays == 2 ? "keys and values" : "keys",
                      call->operand_count);
    for (size_t i = 0; i < arrays; i++) {
        TRY(kjit_output_check(call, call->operands[i], roles[i]));
        TRY(kjit_output_find(call, call->operands[i], count, roles[i], false, &found[i]));
    }
    TRY(kjit_outputs_apart(call, &found[0], &found[1]));
    sort.key_size = found[0].element_size;
    sort.value_size = found[1].element_size;
    sort.keys[0] = (char *)found[0].start;
    sort.values[0] = (char *)found[1].start;
    TRY(set_order(&sort, call->operands[0], order));
    set_shape(&sort);
    // The kernels take the arrays as parameters of their own, and there is no text that a preamble could
    // serve.
    call->operand_count = 0;
    call->settings.code = NULL;
    TRY(kjit_call_plan(call));
    if (count <= 1) return KJIT_OK;
    if (sort.tiles > 1 || sort.value_size > MOST_CARRIED) return run_in_scratch(&sort);
    return LAUNCH(call, SORT_TILE, 1, BLOCK, sort.shared_bytes, ADDRESS(sort.keys[0]),
                  ADDRESS(sort.values[0]), NUMBER(count), order_of(&sort));
}
