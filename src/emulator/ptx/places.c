// Works out which line of the user's source each instruction belongs to.
#include "emulator/ptx/decoder.h"

struct position {
    uint32_t file, line, column;
};

// What a position stood for when it was last named. An `inlined_at` names only the position.
struct latest_place {
    struct position position;
    uint32_t place;
    bool is_in_memcpy_async;
};

struct known_place {
    struct place_key {
        struct position position;
        uint32_t caller;
        uint32_t is_line; // It stands for all columns.
    } key;
    uint32_t place;
};

static struct position read_position(struct ptx_reader *reader) {
    struct position position;
    position.file = kjit_ptx_read_count(reader);
    position.line = kjit_ptx_read_count(reader);
    position.column = kjit_ptx_read_count(reader);
    return position;
}

static const struct source_file *file_numbered(const struct ptx_module *module, uint32_t number) {
    const struct source_file *files = module->files.items;
    if (number - 1 < module->files.count && files[number - 1].number == number) return &files[number - 1];
    for (size_t i = 0; i < module->files.count; i++)
        if (files[i].number == number) return &files[i];
    return NULL;
}

// A key that is new gets `fresh`.
static uint32_t known(struct decoder *decoder, struct place_key key, uint32_t fresh) {
    struct known_place *entry = kjit_map_get(&decoder->places, (const char *)&key, sizeof key);
    if (entry) return entry->place;
    entry = make(decoder, &decoder->scratch, 1, sizeof *entry);
    *entry = (struct known_place){key, fresh};
    NEED(decoder,
         kjit_map_put(&decoder->scratch, &decoder->places, (const char *)&entry->key, sizeof key, entry));
    return fresh;
}

static uint32_t place_at(struct decoder *decoder, struct position position, uint32_t caller) {
    struct program *program = decoder->program;
    const uint32_t fresh = (uint32_t)program->places.count;
    const uint32_t place = known(decoder, (struct place_key){position, caller, false}, fresh);
    if (place != fresh) return place;
    const struct place_key line = {
        {position.file, position.line, 0}, program->places.items[caller].first_on_line, true};
    const uint32_t first_on_line = known(decoder, line, fresh);
    KEEP(decoder, &program->places,
         (struct place){file_numbered(program->module, position.file), position.line, position.column, caller,
                        first_on_line});
    return place;
}

static struct latest_place *latest(struct decoder *decoder, struct position position) {
    struct latest_place *entry =
        kjit_map_get(&decoder->latest_places, (const char *)&position, sizeof position);
    if (entry) return entry;
    entry = make(decoder, &decoder->scratch, 1, sizeof *entry);
    entry->position = position;
    NEED(decoder, kjit_map_put(&decoder->scratch, &decoder->latest_places, (const char *)&entry->position,
                               sizeof position, entry));
    return entry;
}

static bool is_users(const struct source_file *file) {
    return file && !file->toolkit;
}

// A line of the toolkit's stands for the call that leads to it.
static uint32_t place_of(struct decoder *decoder, struct position position, struct position inlined_at) {
    if (!inlined_at.line) return place_at(decoder, position, 0);
    // The compiler writes a chain of callers from the outside in, so this one's is settled already.
    uint32_t caller = latest(decoder, inlined_at)->place;
    if (!caller) caller = place_at(decoder, inlined_at, 0);
    if (!is_users(file_numbered(decoder->program->module, position.file))) return caller;
    return place_at(decoder, position, is_users(decoder->program->places.items[caller].file) ? caller : 0);
}

void kjit_emu_read_place(struct decoder *decoder) {
    struct ptx_reader *reader = &decoder->body.reader;
    struct position position = read_position(reader), caller = {0};
    while (kjit_ptx_accept(reader, ",")) {
        if (kjit_ptx_accept(reader, "inlined_at")) {
            caller = read_position(reader);
        } else {
            kjit_ptx_expect(reader, "function_name");
            kjit_ptx_advance(reader);
            if (kjit_ptx_accept(reader, "+")) kjit_ptx_read_count(reader);
        }
    }
    if (reader->failed || !position.line) return;
    const uint32_t place = place_of(decoder, position, caller);
    latest(decoder, position)->place = decoder->body.place = place;
    const struct source_file *file = file_numbered(decoder->program->module, position.file);
    decoder->body.trusts_shuffles = file && file->trusts_shuffles;
    decoder->body.is_in_memcpy_async =
        (file && file->is_memcpy_async) || latest(decoder, caller)->is_in_memcpy_async;
    latest(decoder, position)->is_in_memcpy_async = decoder->body.is_in_memcpy_async;
    if (!decoder->body.code->start_place) decoder->body.code->start_place = place;
}
