// Expands the lines of forms/ into single instructions.
#include "device/differential/forms.h"

#include "base/buffer.h"
#include "support/test.h"

#include <ctype.h>

const char *const families[] = {"integer",   "carry",     "bits",   "compare",     "video",
                                "f32",       "f64",       "half",   "approximate", "cvt_integer",
                                "cvt_mixed", "cvt_float", "memory", "atomic",      "warp"};

const char form_registers[] = ".reg .pred a1_<5>, d1_<5>; .reg .b16 a16_<5>, d16_<5>;"
                              " .reg .b32 a32_<5>, d32_<5>, t32, v32, flag; .reg .b64 a64_<5>, d64_<5>;"
                              " .reg .b64 row, global_cell, shared_cell, generic_cell;";

struct writer {
    struct test_form *form;
    struct buffer before, text, after;
};

static const char *add_operand(struct writer *writer, const struct kind *kind) {
    int index = writer->form->operand_count++, bits = kind->register_bits;
    ck_assert_int_lt(index, ROW_OPERANDS);
    writer->form->operands[index] = kind;
    const char *name = test_format("a%d_%d", bits, index);
    kjit_buffer_format(&writer->before, "ld.global.b%d %s, [row+%d]; ", bits == 1 ? 32 : bits,
                       bits == 1 ? "flag" : name, 8 * index);
    if (bits == 1) kjit_buffer_format(&writer->before, "setp.ne.b32 %s, flag, 0; ", name);
    return name;
}

// `load`, if not NULL, is the instruction that fetches the result from `address`.
static const char *add_result(struct writer *writer, const struct kind *kind, const char *load,
                              const char *address) {
    int index = writer->form->result_count++, bits = kind->register_bits;
    ck_assert_int_lt(index, ROW_RESULTS);
    writer->form->results[index] = kind;
    const char *name = test_format("d%d_%d", bits, index);
    if (load) kjit_buffer_format(&writer->after, " %s %s, %s;", load, name, address);
    if (bits == 1) kjit_buffer_format(&writer->after, " selp.b32 flag, 1, 0, %s;", name);
    kjit_buffer_format(&writer->after, " st.global.b%d [row+%d], %s;", bits == 1 ? 32 : bits,
                       8 * (ROW_OPERANDS + index), bits == 1 ? "flag" : name);
    return name;
}

static const char *add_cell(struct writer *writer, const struct kind *kind, const char *opcode) {
    const char *space = strstr(opcode, ".global") ? ".global" : strstr(opcode, ".shared") ? ".shared" : "";
    const char *address = test_format("[%s_cell]", *space ? space + 1 : "generic");
    const char *suffix = test_format("%s.b%d", space, kind->register_bits);
    const char *value = add_operand(writer, kind);
    kjit_buffer_format(&writer->before, "st%s %s, %s; ", suffix, address, value);
    add_result(writer, kind, test_format("ld%s", suffix), address);
    return address;
}

static const struct kind *type_in(const char *opcode, bool first) {
    const struct kind *found = NULL;
    for (const char *dot = strchr(opcode, '.'); dot && !(found && first); dot = strchr(dot + 1, '.')) {
        const struct kind *kind = kind_named(dot + 1, strcspn(dot + 1, "."));
        if (kind) found = kind;
    }
    return found;
}

static void write_statement(struct writer *writer, const char *at) {
    at += strspn(at, " ");
    const char *opcode = test_format("%.*s", (int)strcspn(at, " "), at);
    while (*at) {
        char mark = *at++;
        if (!strchr("=$@", mark)) {
            kjit_buffer_add(&writer->text, &mark, 1);
            continue;
        }
        size_t length = 0;
        while (isalnum((unsigned char)at[length])) length++;
        const struct kind *kind = length ? kind_named(at, length) : type_in(opcode, mark == '=');
        if (!kind) test_fail(__FILE__, __LINE__, "an operand has no known kind in: %s", writer->form->text);
        at += length;
        kjit_buffer_text(&writer->text, mark == '='   ? add_result(writer, kind, NULL, NULL)
                                        : mark == '$' ? add_operand(writer, kind)
                                                      : add_cell(writer, kind, opcode));
    }
    kjit_buffer_text(&writer->text, ";");
}

static void add_form(struct arena *arena, struct line *line, const char *text) {
    struct test_form form = {0};
    const char *bounds = strchrnul(text, '~');
    if (*bounds) sscanf(bounds + 1, "%lf %lf", &form.units, &form.absolute);
    form.text = test_format("%.*s", (int)(bounds - text) - (*bounds != 0), text);

    struct writer writer = {.form = &form};
    char *statements = kjit_arena_string(arena, form.text);
    while (statements) write_statement(&writer, strsep(&statements, ";"));
    form.ptx = test_format("%s%s%s", kjit_buffer_string(&writer.before), kjit_buffer_string(&writer.text),
                           kjit_buffer_string(&writer.after));
    kjit_buffer_free(&writer.before);
    kjit_buffer_free(&writer.text);
    kjit_buffer_free(&writer.after);
    ck_assert(form.result_count > 0 && PUSH(arena, &line->forms, form));
}

static void expand(struct arena *arena, struct line *line, const char *text) {
    const char *open = strchr(text, '<'), *close = strchr(text, '>');
    if (!open) add_form(arena, line, text);
    for (const char *choice = open; choice && choice < close;) {
        int length = (int)strcspn(++choice, "|>");
        expand(arena, line, test_format("%.*s%.*s%s", (int)(open - text), text, length, choice, close + 1));
        choice += length;
    }
}

void read_family(const char *name, struct test_family *family) {
    *family = (struct test_family){.name = name};
    const char *file = test_read(test_format(DIFFERENTIAL_DIR "/forms/%s.txt", name));
    for (char *rest = kjit_arena_string(&family->arena, file); rest;) {
        const char *text = strsep(&rest, "\r\n");
        if (!*text || *text == '#') continue;
        struct line line = {0};
        expand(&family->arena, &line, text);
        ck_assert_msg(line.forms.count > 0, "no form in: %s", text);
        ck_assert(PUSH(&family->arena, &family->lines, line));
    }
}
