// The scan knows all that NVRTC will read, so the key covers that. What nvcc read of the system's headers
// is known only afterwards, so its list is stored with the run, and followed again before the run is used.
#include "compile/part_cache.h"

#include "image/codec.h"
#include "image/host_options.h"

#include <unistd.h>

struct stored_run {
    struct run_result result;
    string_vector symbols;
    struct nvcc_reading reading; // Empty for NVRTC, and for a run that gave no code.
    struct digest nvcc_id;       // With the preprocessor's.
};

static void code_record(struct codec *codec, struct stored_run *record) {
    CODE_NUMBER(codec, record->result.compiled, 1);
    kjit_code_string(codec, &record->result.log);
    kjit_code_bytes(codec, &record->result.ptx);
    kjit_code_bytes(codec, &record->result.cubin);
    kjit_code_bytes(codec, &record->result.lto_ir);
    kjit_code_strings(codec, &record->symbols);
    kjit_code_string(codec, &record->reading.preprocessor);
    kjit_code_strings(codec, &record->reading.searched);
    kjit_code_strings(codec, &record->reading.entered);
    kjit_code_digest(codec, &record->reading.seen);
    kjit_code_digest(codec, &record->nvcc_id);
}

static const struct includes *includes_of(const struct build *build, const struct unit *unit) {
    return build->compiler == COMPILER_NVCC ? &unit->nvcc.includes : &unit->nvrtc.includes;
}

static bool applies(const struct build *build, const struct unit *unit) {
    return build->request->recipe->link.count && build->request->intermediates.max_bytes &&
           !build->table.uncacheable && !build->table.passes_through &&
           !includes_of(build, unit)->unexplained.count;
}

static kjit_status make_key(const struct build *build, const struct unit *unit, struct compiler_run run,
                            struct digest *out) {
    struct recipe recipe = *build->request->recipe;
    const struct includes *includes = includes_of(build, unit);
    struct digest digests[] = {build->image->toolchain.compiler, build->image->toolchain.additions,
                               kjit_with_host_options(build->nvcc_id, &recipe), includes->seen,
                               run.product == PRODUCT_CODE ? (struct digest){0} : unit->nvcc.reading.seen};
    unsigned numbers[] = {build->compiler, recipe.compiler,  recipe.nvcc_options,   unit->source.root,
                          run.product,     run.no_shortcuts, run.relaxed_constexpr, run.extended_lambdas};
    char arch[ARCH_TEXT_SIZE];
    kjit_arch_text(build->request->arch, arch);
    const char *texts[] = {recipe.name, arch, build->request->toolkit->home, run.probe};
    struct codec codec = {0};
    kjit_buffer_add(&codec.out, digests, sizeof digests);
    kjit_buffer_add(&codec.out, numbers, sizeof numbers);
    for (size_t i = 0; i < COUNT_OF(texts); i++) kjit_code_string(&codec, &texts[i]);
    kjit_code_strings(&codec, &recipe.options);
    kjit_code_strings(&codec, &recipe.roots);
    kjit_code_strings(&codec, &run.expressions);
    *out = kjit_digest(codec.out.data, codec.out.size);
    bool failed = codec.out.failed;
    kjit_buffer_free(&codec.out);
    return failed ? FAIL_NO_MEMORY() : KJIT_OK;
}

static bool read_record(struct build *build, struct digest key, struct stored_run *out) {
    struct codec codec = {.arena = &build->arena};
    if (!kjit_intermediate_read(&build->arena, &build->request->intermediates, INTERMEDIATE_PART, key,
                                &codec.in))
        return false;
    code_record(&codec, out);
    return !codec.malformed;
}

static kjit_status check_reading(struct build *build, struct unit *unit, const struct stored_run *record,
                                 bool *holds) {
    struct nvcc_reading now = record->reading;
    *holds = kjit_digest_equal(record->nvcc_id, kjit_nvcc_id(&build->nvcc, now.preprocessor));
    // A header that has gone would keep the whole image out of the cache.
    for (size_t i = 0; i < now.entered.count && *holds; i++)
        *holds = kjit_nvcc_is_temporary(now.entered.items[i]) || access(now.entered.items[i], F_OK) == 0;
    if (!*holds) return KJIT_OK;
    TRY(kjit_nvcc_track(&unit->source, &now));
    *holds = kjit_digest_equal(now.seen, record->reading.seen);
    if (*holds) unit->nvcc.reading = now;
    return KJIT_OK;
}

kjit_status kjit_part_cache_find(struct build *build, struct unit *unit, const struct compiler_run *run,
                                 struct run_result *out, bool *found) {
    struct digest key;
    struct stored_run record = {0};
    *found = false;
    if (!applies(build, unit)) return KJIT_OK;
    TRY(make_key(build, unit, *run, &key));
    *found = read_record(build, key, &record);
    if (*found && record.reading.entered.count) TRY(check_reading(build, unit, &record, found));
    record.result.symbols = record.symbols.items;
    if (*found) *out = record.result;
    return KJIT_OK;
}

kjit_status kjit_part_cache_note(struct build *build, struct unit *unit, const struct compiler_run *run,
                                 const struct run_result *result) {
    if (!applies(build, unit) || result->shortcut_failed) return KJIT_OK;
    struct stored_run record = {
        *result, .symbols = {result->symbols, .count = result->compiled ? run->expressions.count : 0}};
    struct noted_run noted;
    struct codec codec = {0};
    if (build->compiler == COMPILER_NVCC && run->product == PRODUCT_CODE && result->compiled) {
        record.reading = unit->nvcc.reading;
        record.nvcc_id = kjit_nvcc_id(&build->nvcc, record.reading.preprocessor);
    }
    code_record(&codec, &record);
    TRY(kjit_buffer_finish(&codec.out, &build->arena, &noted.record));
    TRY(make_key(build, unit, *run, &noted.key));
    return PUSH(&build->arena, &build->noted_runs, noted) ? KJIT_OK : FAIL_NO_MEMORY();
}

void kjit_part_cache_store(struct build *build) {
    for (size_t i = 0; i < build->noted_runs.count && !build->table.uncacheable; i++)
        kjit_intermediate_write(&build->request->intermediates, INTERMEDIATE_PART,
                                build->noted_runs.items[i].key, build->noted_runs.items[i].record);
}
