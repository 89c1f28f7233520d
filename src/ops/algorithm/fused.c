// The algorithms that take expressions. Each picks its kernel's shape from the size of its elements, checks
// its outputs, and launches. No shape depends on the GPU, so `kjit build --from` can build a module for any.
#include "base/text.h"
#include "base/types/types.h"
#include "ops/algorithm/call.h"

#include <kjit/stream.h>

// A kernel can declare 48 KiB of shared memory. That holds a tile with this much for each thread, and larger
// tiles are faster. With the largest elements, the rest is the look-back's.
enum { THREAD_BYTES = 184, MOST_FOLDED_BYTES = 160 };

#define COUNT "long long kjit_count"
#define TREE_PARAMETERS "unsigned long long *kjit_words, unsigned kjit_tag, bool kjit_is_in_place"
#define TREE "{kjit_words, kjit_tag, kjit_is_in_place}"
#define BINS "unsigned long long kjit_bin_count"

// The most blocks that the GPU runs at once.
static size_t wave(const struct call *call) {
    const kjit_device_info *info = kjit_device_describe(call->device);
    return (size_t)info->multiprocessors * (size_t)info->multiprocessor_threads / BLOCK_THREADS;
}

static size_t result_size(const struct call *call) {
    return call->out->arg.type.pointee_size;
}

// The output's own argument, at another address.
#define AS_OUTPUT(call, address) ((kjit_arg){&(const void *){address}, (call)->out->arg.type})

static kjit_status set_text(struct call *call, enum text which, const char *text) {
    call->texts[which] = text;
    return text ? KJIT_OK : REFUSE(call, "%s is NULL", kjit_text_roles[which]);
}

static kjit_status set_output(struct call *call, const kjit_operand *out, const char *role) {
    call->out = out;
    TRY(kjit_output_check(call, out, role));
    if (kjit_operand_type(out) || kjit_operand_kind(out) != KJIT_KIND_FLOAT) return KJIT_OK;
    return REFUSE(call, "%s is %s, which a GPU does not have", role, kjit_type_spell(out->arg.type).text);
}

// `*commutes` is set where the operator is known to.
static kjit_status set_operator(struct call *call, kjit_operator op, bool *commutes) {
    static const char *const built_in[][3] = {
        [KJIT_OPERATOR_SUM] = {"KJIT_SUM", "a + b", "kjit_result()"},
        [KJIT_OPERATOR_PRODUCT] = {"KJIT_PRODUCT", "a * b", "kjit_result{1}"},
        [KJIT_OPERATOR_MIN] = {"KJIT_MIN", "kjit_algorithms::extreme<false>(a, b)",
                               "kjit_algorithms::limit<true, kjit_result>()"},
        [KJIT_OPERATOR_MAX] = {"KJIT_MAX", "kjit_algorithms::extreme<true>(a, b)",
                               "kjit_algorithms::limit<false, kjit_result>()"},
    };
    if ((unsigned)op.kind >= COUNT_OF(built_in))
        return REFUSE(call, "%d is no kjit_operator_kind", (int)op.kind);
    if (result_size(call) > MOST_FOLDED_BYTES)
        return REFUSE(call, "its elements have %zu bytes, and it folds up to %d", result_size(call),
                      MOST_FOLDED_BYTES);
    *commutes = false;
    if (op.kind != KJIT_OPERATOR_TEXT) {
        const char *type = call->out->type_name;
        bool is_complex =
            type && kjit_is_among(kjit_bytes(type), "kjit_complex kjit_c_complex<*> std::complex<*>");
        *commutes = kjit_operand_is_real(call->out) || (is_complex && op.kind <= KJIT_OPERATOR_PRODUCT);
        if (!*commutes && op.kind != KJIT_OPERATOR_SUM)
            return REFUSE(call, "%s has no identity for %s; use KJIT_OPERATOR(text, identity)",
                          built_in[op.kind][0], type ? type : "a struct");
        op.text = built_in[op.kind][1];
        op.identity = built_in[op.kind][2];
    }
    TRY(set_text(call, TEXT_OPERATOR, op.text));
    return set_text(call, TEXT_IDENTITY, op.identity);
}

// Launches a kernel that looks back, as modules/algorithms/look_back.cuh describes. `own` has room for three
// more. The memory of this key only ever holds tagged words, and each loan's turn is a new tag.
static kjit_status launch_with_tree(const struct call *call, size_t blocks, size_t node_size,
                                    bool is_in_place, kjit_arg *own, size_t own_count) {
    static const char key;
    kjit_scratch tree = {0};
    if (blocks > INT32_MAX)
        return REFUSE(call, "a count of %zu needs more blocks than a grid has", call->count);
    size_t size = 2 * blocks * kjit_divide_up(node_size, sizeof(uint32_t)) * sizeof(uint64_t);
    if (blocks > 1) TRY(kjit_scratch_take(call->device, call->stream, &key, size, &tree));
    own[own_count] = ADDRESS(tree.address);
    own[own_count + 1] = NUMBER(tree.turn);
    own[own_count + 2] = NUMBER(is_in_place);
    kjit_status status = kjit_call_launch(call, 0, blocks, BLOCK_THREADS, 0, own, own_count + 3);
    kjit_scratch_return(&tree);
    return status;
}

// A single result. Where the kernel cannot reach it, it goes by way of pinned memory, which is quicker than a
// copy.
struct result {
    struct array array;
    kjit_scratch scratch;
    void *on_device;
};

static kjit_status open_result(const struct call *call, struct result *result) {
    result->on_device = (void *)result->array.start;
    if (result->array.region.is_reachable) return KJIT_OK;
    TRY(kjit_scratch_take_pinned(call->device, &result->scratch));
    result->on_device = result->scratch.address;
    return KJIT_OK;
}

static kjit_status close_result(const struct call *call, struct result *result, kjit_status status) {
    if (status == KJIT_OK && !result->array.region.is_on_device && !call->is_recording)
        status = kjit_stream_wait(call->device, call->stream);
    if (status == KJIT_OK && result->scratch.address)
        memcpy((void *)result->array.start, result->scratch.address, result->array.element_size);
    kjit_scratch_return(&result->scratch);
    return status;
}

// Where the kernels write an array. That is scratch memory if the texts may read the array unseen, and the
// results are then copied.
struct target {
    struct array array;
    struct overlaps overlaps;
    kjit_scratch scratch;
    char *address;
};

static kjit_status copy_target(const struct call *call, const struct target *target, char *to,
                               const char *from) {
    return kjit_copy_async(call->device, to, from, target->array.end - target->array.start, call->stream);
}

// Once this has succeeded, close_target must follow.
static kjit_status open_target(const struct call *call, enum overlap allowed, struct target *target) {
    target->address = (char *)target->array.start;
    TRY(kjit_inputs_check(call, &target->array, allowed, &target->overlaps));
    if (!target->overlaps.unseen) return KJIT_OK;
    TRY(kjit_scratch_take(call->device, call->stream, NULL, target->array.end - target->array.start,
                          &target->scratch));
    target->address = target->scratch.address;
    return KJIT_OK;
}

static kjit_status close_target(const struct call *call, struct target *target, kjit_status status) {
    if (status == KJIT_OK && target->scratch.address)
        status = copy_target(call, target, (char *)target->array.start, target->address);
    kjit_scratch_return(&target->scratch);
    return status;
}

static kjit_operand size_operand(size_t *const *address) {
    return (kjit_operand){
        .arg = {address, {KJIT_KIND_POINTER, KJIT_KIND_UNSIGNED, 0, sizeof *address, sizeof **address}}};
}

// Finds whether the statement writes to operands that overlap, by asking the compiler to take them as const.
static kjit_status check_only_read(struct call *call, uint64_t clashing) {
    const struct plan *plan = call->plan;
    bool may_cast = false;
    for (size_t i = 0; i < call->operand_count; i++)
        may_cast |= clashing >> i & 1 && plan->uses[i].is_bare &&
                    !(call->operands[i]->arg.type.flags & KJIT_TYPE_CONST);
    call->writable &= ~clashing;
    kjit_status status = may_cast ? KJIT_ERROR_COMPILE : kjit_call_plan(call);
    if (status != KJIT_ERROR_COMPILE) return status;
    struct buffer names = {0};
    for (size_t i = 0; i < call->operand_count; i++)
        if (clashing >> i & 1) kjit_buffer_format(&names, "%s%s", names.size ? " and " : "", plan->names[i]);
    status = REFUSE(
        call,
        "%s overlap, and the statement may write to them; to work in place, they must have one address and "
        "one element size, and be used only at [i]. One that is used otherwise counts as its whole "
        "allocation, unless KJIT_ARRAY(pointer, count) says less. Those that are only read can be const",
        kjit_buffer_string(&names));
    kjit_buffer_free(&names);
    return status;
}

// An operand that is shared among the indexes is declared const, which a cast would undo.
static kjit_status check_casts(const struct call *call) {
    for (size_t i = 0; i < call->operand_count; i++) {
        const kjit_operand *operand = call->operands[i];
        struct use use = call->plan->uses[i];
        if (use.is_shared && use.is_bare && use.may_cast && kjit_operand_is_array(operand) &&
            !(operand->arg.type.flags & KJIT_TYPE_CONST))
            return REFUSE(
                call,
                "a cast could write to %s, and one i could read what another writes; write to another "
                "array or, if it is only read, pass it as a pointer to const",
                call->plan->names[i]);
    }
    return KJIT_OK;
}

kjit_status kjit_for_each_args(kjit_device *device, kjit_stream *stream, size_t count, const char *statement,
                               const kjit_operand *operands, size_t operand_count) {
    static const struct form form = {
        "algorithms/for_each.cuh",
        {"KJIT_ITEMS"},
        .kernels = {{"kjit_for_each", "256", COUNT, "kjit_algorithms::for_each<1>(kjit_p, kjit_count);",
                     false, false},
                    {"kjit_for_each_apart", "256", COUNT,
                     "kjit_algorithms::for_each<KJIT_ITEMS>(kjit_p, kjit_count);", false, true}}};
    enum { ITEMS = 4 };
    struct call call = {"kjit_for_each", device, stream, count, &form, {ITEMS}, .writable = UINT64_MAX};
    bool are_apart;
    uint64_t clashing;
    TRY(kjit_call_begin(&call, operands, operand_count));
    TRY(set_text(&call, TEXT_STATEMENT, statement));
    TRY(kjit_call_plan(&call));
    TRY(check_casts(&call));
    TRY(kjit_operands_compare(&call, &are_apart, &clashing));
    if (clashing) TRY(check_only_read(&call, clashing));
    // Until the GPU is full, more threads are better than more work for each.
    bool unrolls = are_apart && count >= wave(&call) * BLOCK_THREADS * ITEMS;
    size_t blocks = kjit_divide_up(count, (size_t)BLOCK_THREADS * (unrolls ? ITEMS : 1));
    return LAUNCH(&call, unrolls, blocks, BLOCK_THREADS, 0, NUMBER(count));
}

// `call` lacks only its plan. Its first constant is a thread's items.
static kjit_status reduce(struct call *call, const kjit_operand *out, const char *role, size_t node_size) {
    enum { MOST_ALONE = 4096, TILES_EACH = 16, MOST_WAVES = 16 };
    struct result result = {0};
    struct overlaps overlaps = {0};
    TRY(kjit_output_find(call, out, 1, role, true, &result.array));
    TRY(kjit_call_plan(call));
    TRY(kjit_inputs_check(call, &result.array, OVERLAP_ANY, &overlaps));
    size_t tiles = kjit_divide_up(call->count, (size_t)BLOCK_THREADS * (size_t)call->constants[0]);
    // One block is quickest for little, and one wave of blocks until each has much to do.
    size_t most = kjit_clamp(tiles / TILES_EACH, wave(call), MOST_WAVES * wave(call));
    size_t blocks = call->count <= MOST_ALONE ? 1 : kjit_clamp(tiles, 1, most);
    TRY(open_result(call, &result));
    kjit_arg own[MOST_OWN_PARAMETERS] = {{&result.on_device, out->arg.type}, NUMBER(call->count)};
    return close_result(call, &result, launch_with_tree(call, blocks, node_size, overlaps.any, own, 2));
}

kjit_status kjit_reduce_args(kjit_device *device, kjit_stream *stream, size_t count,
                             const kjit_operand *result, kjit_operator op, const char *value,
                             const kjit_operand *operands, size_t operand_count) {
    static const struct form form = {
        "algorithms/reduce.cuh",
        {"KJIT_ITEMS", "KJIT_IN_ORDER"},
        .kernels = {{"kjit_reduce", "256", COUNT ", " TREE_PARAMETERS,
                     "kjit_algorithms::reduce<KJIT_ITEMS, KJIT_IN_ORDER>(kjit_p, kjit_count, kjit_out, " TREE
                     ");",
                     true, false}}};
    struct call call = {"kjit_reduce", device, stream, count, .form = &form};
    bool commutes;
    TRY(kjit_call_begin(&call, operands, operand_count));
    TRY(set_output(&call, result, "the result"));
    TRY(set_operator(&call, op, &commutes));
    TRY(set_text(&call, TEXT_VALUE, value));
    // With more items, a value that has a branch in it runs slower.
    call.constants[0] = (int)kjit_clamp((commutes ? 32 : 16) / result_size(&call), 1, 4);
    call.constants[1] = !commutes;
    return reduce(&call, result, "the result", result_size(&call));
}

static kjit_status find_place(struct call *call, bool is_up, size_t *place, const char *value,
                              const kjit_operand *operands, size_t operand_count) {
    enum { ITEMS = 4, MOST_VALUE_BYTES = 16 };
    static const struct form form = {
        "algorithms/reduce.cuh",
        {"KJIT_ITEMS", "KJIT_UP"},
        "static_assert(sizeof(kjit_result) <= 16, \"the value must be a number\");",
        {{"kjit_find_place", "256", "unsigned long long *kjit_out, " COUNT ", " TREE_PARAMETERS,
          "kjit_algorithms::reduce<KJIT_ITEMS, false>(kjit_algorithms::Place<KJIT_UP, kjit_problem>{kjit_p}, "
          "kjit_count, kjit_out, " TREE ");",
          false, false}}};
    kjit_operand out = size_operand(&place);
    call->form = &form;
    call->constants[0] = ITEMS;
    call->constants[1] = is_up;
    TRY(kjit_call_begin(call, operands, operand_count));
    TRY(set_text(call, TEXT_VALUE, value));
    return reduce(call, &out, "the place", (size_t)2 * MOST_VALUE_BYTES);
}

kjit_status kjit_argmin_args(kjit_device *device, kjit_stream *stream, size_t count, size_t *place,
                             const char *value, const kjit_operand *operands, size_t operand_count) {
    struct call call = {"kjit_argmin", device, stream, .count = count};
    return find_place(&call, false, place, value, operands, operand_count);
}

kjit_status kjit_argmax_args(kjit_device *device, kjit_stream *stream, size_t count, size_t *place,
                             const char *value, const kjit_operand *operands, size_t operand_count) {
    struct call call = {"kjit_argmax", device, stream, .count = count};
    return find_place(&call, true, place, value, operands, operand_count);
}

static kjit_status scan(struct call *call, bool is_inclusive, const kjit_operand *out, kjit_operator op,
                        const char *value, const kjit_operand *operands, size_t operand_count) {
    static const struct form form = {"algorithms/scan.cuh",
                                     {"KJIT_ITEMS", "KJIT_ROUNDS", "KJIT_INCLUSIVE"},
                                     .kernels = {{"kjit_scan", "256", COUNT ", " TREE_PARAMETERS,
                                                  "kjit_algorithms::scan<KJIT_ITEMS, KJIT_ROUNDS, "
                                                  "KJIT_INCLUSIVE>(kjit_p, kjit_count, kjit_out, " TREE ");",
                                                  true, false}}};
    bool commutes;
    struct target target = {0};
    TRY(kjit_call_begin(call, operands, operand_count));
    TRY(set_output(call, out, "the output"));
    TRY(set_operator(call, op, &commutes));
    TRY(set_text(call, TEXT_VALUE, value));
    TRY(kjit_output_find(call, out, call->count, "the output", false, &target.array));
    size_t rows = kjit_clamp(THREAD_BYTES / result_size(call), 1, 33), rounds = rows > 15 ? 3 : 1;
    size_t items = (rows / rounds - 1) | 1;
    call->form = &form;
    call->constants[0] = (int)items;
    call->constants[1] = (int)rounds;
    call->constants[2] = is_inclusive;
    TRY(kjit_call_plan(call));
    TRY(open_target(call, OVERLAP_IN_PLACE, &target));
    kjit_arg own[MOST_OWN_PARAMETERS] = {AS_OUTPUT(call, target.address), NUMBER(call->count)};
    size_t blocks = kjit_divide_up(call->count, BLOCK_THREADS * items * rounds);
    return close_target(call, &target,
                        launch_with_tree(call, blocks, result_size(call), target.overlaps.any, own, 2));
}

kjit_status kjit_scan_args(kjit_device *device, kjit_stream *stream, size_t count, const kjit_operand *out,
                           kjit_operator op, const char *value, const kjit_operand *operands,
                           size_t operand_count) {
    struct call call = {"kjit_scan", device, stream, .count = count};
    return scan(&call, true, out, op, value, operands, operand_count);
}

kjit_status kjit_scan_exclusive_args(kjit_device *device, kjit_stream *stream, size_t count,
                                     const kjit_operand *out, kjit_operator op, const char *value,
                                     const kjit_operand *operands, size_t operand_count) {
    struct call call = {"kjit_scan_exclusive", device, stream, .count = count};
    return scan(&call, false, out, op, value, operands, operand_count);
}

kjit_status kjit_select_args(kjit_device *device, kjit_stream *stream, size_t count, const kjit_operand *out,
                             size_t *kept, const char *condition, const char *value,
                             const kjit_operand *operands, size_t operand_count) {
    static const struct form form = {
        "algorithms/select.cuh",
        {"KJIT_ITEMS", "KJIT_ROUNDS"},
        .kernels = {
            {"kjit_select", "256",
             COUNT ", unsigned long long kjit_room, unsigned long long *kjit_kept, " TREE_PARAMETERS,
             "kjit_algorithms::select<KJIT_ITEMS, KJIT_ROUNDS>(kjit_p, kjit_count, kjit_out, kjit_room, "
             "kjit_kept, " TREE ");",
             true, false}}};
    struct call call = {"kjit_select", device, stream, count, .form = &form};
    struct target target = {0};
    struct result result = {0};
    struct overlaps overlaps = {0};
    kjit_operand counter = size_operand(&kept);
    TRY(kjit_call_begin(&call, operands, operand_count));
    TRY(set_output(&call, out, "the output"));
    TRY(set_text(&call, TEXT_CONDITION, condition));
    TRY(set_text(&call, TEXT_VALUE, value));
    size_t room = out->has_count ? kjit_clamp(out->count, 0, count) : count;
    TRY(kjit_output_find(&call, out, room, "the output", false, &target.array));
    TRY(kjit_output_find(&call, &counter, 1, "the number kept", true, &result.array));
    TRY(kjit_outputs_apart(&call, &target.array, &result.array));
    size_t rows = kjit_clamp(THREAD_BYTES / result_size(&call), 1, 40);
    size_t rounds = kjit_divide_up(rows, 8), items = rows / rounds;
    call.constants[0] = (int)items;
    call.constants[1] = (int)rounds;
    TRY(kjit_call_plan(&call));
    if (result.array.region.is_reachable)
        TRY(kjit_inputs_check(&call, &result.array, OVERLAP_ANY, &overlaps));
    TRY(open_target(&call, OVERLAP_IN_PLACE, &target));
    kjit_status status = open_result(&call, &result);
    // What lies after the values that are kept must stay.
    if (status == KJIT_OK && target.scratch.address)
        status = copy_target(&call, &target, target.address, (char *)target.array.start);
    kjit_arg own[MOST_OWN_PARAMETERS] = {AS_OUTPUT(&call, target.address), NUMBER(count), NUMBER(room),
                                         ADDRESS(result.on_device)};
    size_t blocks = kjit_divide_up(count, BLOCK_THREADS * items * rounds);
    if (status == KJIT_OK)
        status =
            launch_with_tree(&call, blocks, sizeof(uint64_t), overlaps.any || target.overlaps.any, own, 4);
    if (status == KJIT_OK && !count) status = kjit_zero_async(device, result.on_device, sizeof *kept, stream);
    return close_result(&call, &result, close_target(&call, &target, status));
}

// `totals` are the bins themselves, or doubles that stand for them.
static kjit_status bin_atomically(const struct call *call, void *totals, size_t bin_count) {
    enum { MOST_SHARED = 48 << 10, SHARED_FOR_COPIES = 32 << 10, MOST_COPIES = 32, MOST_WAVES = 3 };
    enum { CACHE_BYTES = 1024 * 16 }; // As in modules/algorithms/bins.cuh.
    size_t size = bin_count * result_size(call), copies = size <= MOST_SHARED;
    while (copies && copies < MOST_COPIES && 2 * copies * size <= SHARED_FOR_COPIES) copies *= 2;
    // A block must have enough to do to be worth clearing and merging its bins.
    size_t share = (size_t)BLOCK_THREADS * (size_t)call->constants[0] + copies * bin_count;
    size_t blocks = kjit_clamp(kjit_divide_up(call->count, share), 0, wave(call) * MOST_WAVES);
    TRY(LAUNCH(call, 1, kjit_divide_up(bin_count, BLOCK_THREADS), BLOCK_THREADS, 0, ADDRESS(totals),
               NUMBER(bin_count)));
    return LAUNCH(call, 0, blocks, BLOCK_THREADS, copies ? copies * size : CACHE_BYTES, ADDRESS(totals),
                  NUMBER(bin_count), NUMBER(call->count), NUMBER(copies));
}

static kjit_status bin_by_doubles(const struct call *call, void *bins, size_t bin_count) {
    kjit_scratch scratch;
    TRY(kjit_scratch_take(call->device, call->stream, NULL, bin_count * sizeof(double), &scratch));
    kjit_status status = bin_atomically(call, scratch.address, bin_count);
    if (status == KJIT_OK)
        status = LAUNCH(call, 2, kjit_divide_up(bin_count, BLOCK_THREADS), BLOCK_THREADS, 0,
                        AS_OUTPUT(call, bins), ADDRESS(scratch.address), NUMBER(bin_count));
    kjit_scratch_return(&scratch);
    return status;
}

static kjit_status bin_in_order(const struct call *call, void *bins, size_t bin_count) {
    enum { MOST_SCRATCH = 256 << 20, LEAST_SHARE = 512 };
    size_t size = bin_count * result_size(call);
    size_t copies = kjit_clamp(call->count / (bin_count + LEAST_SHARE), 1,
                               kjit_clamp(MOST_SCRATCH / size, 1, wave(call) * 4));
    kjit_scratch scratch;
    TRY(kjit_scratch_take(call->device, call->stream, NULL, copies * size, &scratch));
    kjit_status status = LAUNCH(call, 0, copies, 32, 0, AS_OUTPUT(call, scratch.address), NUMBER(call->count),
                                NUMBER(bin_count));
    if (status == KJIT_OK)
        status = LAUNCH(call, 1, kjit_divide_up(bin_count, BLOCK_THREADS / 32), BLOCK_THREADS, 0,
                        AS_OUTPUT(call, bins), NUMBER(bin_count), ADDRESS(scratch.address), NUMBER(copies));
    kjit_scratch_return(&scratch);
    return status;
}

kjit_status kjit_reduce_bins_args(kjit_device *device, kjit_stream *stream, size_t count,
                                  const kjit_operand *bins, size_t bin_count, kjit_operator op,
                                  const char *key, const char *value, const kjit_operand *operands,
                                  size_t operand_count) {
    static const struct form atomic = {
        "algorithms/bins.cuh",
        {"KJIT_ITEMS", "KJIT_IS_SUM"},
        "typedef kjit_algorithms::Total<kjit_result, KJIT_IS_SUM>::type kjit_total;",
        {{"kjit_reduce_bins", "256", "void *kjit_totals, " BINS ", " COUNT ", unsigned kjit_copies",
          "kjit_algorithms::bin_atomically<KJIT_ITEMS, KJIT_IS_SUM>(kjit_p, kjit_count, (kjit_total "
          "*)kjit_totals, "
          "kjit_bin_count, kjit_copies);",
          false, false},
         {"kjit_clear_bins", "256", "void *kjit_totals, " BINS,
          "kjit_algorithms::clear_bins<kjit_total>((kjit_total *)kjit_totals, kjit_bin_count, "
          "kjit_p.kjit_identity());",
          false, false},
         {"kjit_round_bins", "256", "const double *kjit_totals, " BINS,
          "kjit_algorithms::round_bins(kjit_out, kjit_bin_count, kjit_totals);", true, false}}};
    static const struct form in_order = {
        "algorithms/bins.cuh",
        .kernels = {
            {"kjit_reduce_bins", "32", COUNT ", " BINS,
             "kjit_algorithms::bin_in_order(kjit_p, kjit_count, kjit_out, kjit_bin_count);", true, false},
            {"kjit_merge_bins", "256", BINS ", const kjit_result *kjit_copies, unsigned kjit_copy_count",
             "kjit_algorithms::merge_bins(kjit_p, kjit_out, kjit_bin_count, kjit_copies, kjit_copy_count);",
             true, false}}};
    struct call call = {"kjit_reduce_bins", device, stream, count,
                        .constants = {4, op.kind == KJIT_OPERATOR_SUM}};
    struct target target = {0};
    bool commutes;
    TRY(kjit_call_begin(&call, operands, operand_count));
    TRY(set_output(&call, bins, "the bins"));
    TRY(set_operator(&call, op, &commutes));
    TRY(set_text(&call, TEXT_KEY, key));
    TRY(set_text(&call, TEXT_VALUE, value));
    TRY(kjit_output_find(&call, bins, bin_count, "the array of bins", false, &target.array));
    bool has_atomics = commutes && op.kind != KJIT_OPERATOR_PRODUCT && kjit_operand_is_real(bins) &&
                       (result_size(&call) == 4 || result_size(&call) == 8);
    call.form = has_atomics ? &atomic : &in_order;
    TRY(kjit_call_plan(&call));
    TRY(open_target(&call, OVERLAP_NONE, &target));
    if (!bin_count) return KJIT_OK;
    bool by_doubles =
        has_atomics && op.kind == KJIT_OPERATOR_SUM && !strcmp(kjit_operand_type(bins), "float");
    kjit_status status = by_doubles    ? bin_by_doubles(&call, target.address, bin_count)
                         : has_atomics ? bin_atomically(&call, target.address, bin_count)
                                       : bin_in_order(&call, target.address, bin_count);
    return close_target(&call, &target, status);
}
