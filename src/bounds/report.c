// Puts what a kernel has recorded into words, which are the emulator's.
#include "bounds/checker.h"

#include "base/buffer.h"

#include <inttypes.h>

static void describe_memory(struct checker *checker, struct buffer *out, const struct access_record *record,
                            const struct site *site) {
    struct extent extent = record->extent;
    bool is_freed = extent.start > extent.end;
    if (is_freed) extent = (struct extent){extent.end, extent.start};
    uint64_t address = record->address, size = extent.end - extent.start;
    if ((int64_t)(address - extent.start) < 0)
        kjit_buffer_format(out, "%" PRIu64 " bytes before ", extent.start - address);
    else if (address - extent.start >= size)
        kjit_buffer_format(out, "%" PRIu64 " bytes past the end of ", address - extent.end);
    else
        kjit_buffer_format(out, "%" PRIu64 " bytes into ", address - extent.start);
    kjit_buffer_format(out, "the %s%" PRIu64 "-byte ", is_freed ? "freed " : "", size);
    const struct block *block = kjit_checker_find_block(checker, extent.start);
    if (site->variable)
        kjit_buffer_text(out, site->variable);
    else if (record->is_shared || record->is_local)
        kjit_buffer_text(out, record->is_shared ? "shared variable" : "local variable");
    else if (block && block->name)
        kjit_buffer_format(out, "variable %s", block->name);
    else
        kjit_buffer_format(out, "%s at 0x%" PRIx64,
                           block && block->entry.end - block->entry.start != size ? "view" : "allocation",
                           extent.start);
}

static void describe_access(struct checker *checker, struct buffer *out, const struct access_record *record,
                            const struct site *site) {
    static const char *const kinds[] = {"read", "write", "atomic update"};
    const struct extent *extent = &record->extent;
    bool has_extent = extent->end && extent->end != ANY_MEMORY.end;
    const char *problem = extent->start > extent->end                           ? "use-after-free"
                          : has_extent || record->is_shared || record->is_local ? "out-of-bounds"
                                                                                : "invalid";
    kjit_buffer_format(out, "%s %s of %" PRIu32 " byte%s at 0x%" PRIx64 ", ", problem, kinds[site->kind],
                       record->size, record->size == 1 ? "" : "s", record->address);
    if (has_extent)
        describe_memory(checker, out, record, site);
    else if (record->is_shared || record->is_local)
        kjit_buffer_format(out, "outside every %s variable", record->is_shared ? "shared" : "local");
    else
        kjit_buffer_text(out,
                         record->address < NULL_BYTES ? "through a null pointer" : "far from any allocation");
}

// Says nothing of unknown memory at a site that has been named for that.
static void describe(struct checker *checker, struct buffer *out, const struct access_record *record,
                     enum record_kind kind) {
    const struct checked_module *module = checker->modules;
    while (module && module->number != record->module) module = module->next;
    // A kernel's own stray write may have reached the record.
    if (!module || record->site >= module->code.sites.count) {
        kjit_buffer_format(out, "a kernel made a bad access at 0x%" PRIx64, record->address);
        return;
    }
    struct site *site = &module->code.sites.items[record->site];
    if (kind == RECORD_UNKNOWN && site->has_warned) return;
    const struct twin *twin =
        record->kernel < module->code.kernels.count ? &module->twins[record->kernel] : NULL;
    kjit_buffer_format(out, "kernel %s at ",
                       !twin        ? "?"
                       : twin->info ? twin->info->name
                                    : twin->kernel->symbol);
    if (site->file)
        kjit_buffer_format(out, "%s:%" PRIu32, site->file, site->line);
    else
        kjit_buffer_text(out, "an unknown line");
    if (kind == RECORD_UNKNOWN) {
        kjit_buffer_format(out,
                           ": bounds are not checked for 0x%" PRIx64 " and others like it, which no argument "
                           "points to and kjit did not allocate",
                           record->address);
        site->has_warned = !out->failed;
        return;
    }
    const uint32_t *block = record->block, *thread = record->thread;
    kjit_buffer_format(out, ", block (%u, %u, %u), thread (%u, %u, %u): ", block[0], block[1], block[2],
                       thread[0], thread[1], thread[2]);
    describe_access(checker, out, record, site);
    if (!twin || site->word < 0 || (size_t)site->word >= twin->kernel->words.count) return;
    const struct pointer_word *word = &twin->kernel->words.items[site->word];
    kjit_buffer_format(out, "; the pointer is argument %" PRIu32, word->param + 1);
    if (twin->info && word->param < twin->info->param_count &&
        twin->info->param_types[word->param].kind == KJIT_KIND_STRUCT)
        kjit_buffer_format(out, "'s member at offset %" PRIu32, word->offset);
}

kjit_status kjit_checker_collect(struct checker *checker) {
    for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++) {
        volatile struct access_record *shared = &checker->records[kind];
        if (!shared->is_ready) continue;
        atomic_thread_fence(memory_order_acquire);
        struct access_record record = *shared;
        struct buffer text = {0};
        describe(checker, &text, &record, kind);
        if (kind == RECORD_UNKNOWN && text.size) WARN(checker, "%s", kjit_buffer_string(&text));
        if (kind == RECORD_BAD && !checker->finding && !text.failed)
            checker->finding = strdup(kjit_buffer_string(&text));
        kjit_buffer_free(&text);
        if (kind == RECORD_BAD && !checker->finding) return FAIL_NO_MEMORY();
        *shared = (struct access_record){0};
        checker->is_claimed[kind] = true;
    }
    for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++) {
        if (!checker->is_claimed[kind]) continue;
        TRY(kjit_checker_write(checker, &checker->state->is_claimed[kind], &(uint32_t){0}, sizeof(uint32_t)));
        checker->is_claimed[kind] = false;
    }
    return KJIT_OK;
}
