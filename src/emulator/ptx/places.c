// Works out which line of the user's source each instruction belongs to.
#include "emulator/ptx/decoder.h"

struct position {
    uint32_t file, line, column;
};

// What a position in inlined code last stood for.
struct known_place {
    struct position position;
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

static struct known_place *known(struct decoder *decoder, struct position position) {
    struct known_place *entry = kjit_map_get(&decoder->places, (const char *)&position, sizeof position);
    if (entry) return entry;
    struct program *program = decoder->program;
    entry = make(decoder, &decoder->scratch, 1, sizeof *entry);
    *entry = (struct known_place){position, (uint32_t)program->places.count};
    KEEP(decoder, &program->places,
         (struct place){file_numbered(program->module, position.file), position.line, position.column});
    NEED(decoder, kjit_map_put(&decoder->scratch, &decoder->places, (const char *)&entry->position,
                               sizeof position, entry));
    return entry;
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
    struct known_place *entry = known(decoder, position);
    const struct source_file *file = file_numbered(decoder->program->module, position.file);
    // The compiler writes a chain of callers from the outside in, so this one's is settled already.
    if (caller.line && (!file || file->toolkit)) entry->place = known(decoder, caller)->place;
    decoder->body.place = entry->place;
    if (!decoder->body.code->start_place) decoder->body.code->start_place = entry->place;
}
