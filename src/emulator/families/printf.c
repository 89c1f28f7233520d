// Device printf. As with a GPU, the host's C library formats each conversion.
#include "emulator/families/builtins.h"
#include "emulator/run/access.h"
#include "emulator/run/fault.h"

enum { MAX_PRINTED = 16 << 20, MAX_WIDTH = 1 << 16 };

struct printer {
    struct caller caller;
    uint64_t format, arguments; // Device addresses, which move on.
    uint64_t used;
    char next; // The character at `format`.
};

static void advance(struct printer *printer) {
    printer->next = (char)kjit_emu_peek(printer->caller.warp, printer->caller.lane, printer->caller.in,
                                        ++printer->format, 1);
}

static bool next_is(const struct printer *printer, const char *set) {
    return printer->next && strchr(set, printer->next);
}

static uint64_t take(struct printer *printer, uint32_t size) {
    uint64_t address = (printer->arguments + size - 1) & ~(uint64_t)(size - 1);
    printer->arguments = address + size;
    printer->used++;
    return kjit_emu_peek(printer->caller.warp, printer->caller.lane, printer->caller.in, address, size);
}

static int read_width(struct printer *printer) {
    int width = 0;
    if (printer->next == '*') {
        width = (int32_t)take(printer, 4);
        advance(printer);
    }
    for (; next_is(printer, "0123456789"); advance(printer))
        if (width >= 0 && width < MAX_WIDTH) width = 10 * width + (printer->next - '0');
    return width > MAX_WIDTH ? MAX_WIDTH : width < -MAX_WIDTH ? -MAX_WIDTH : width;
}

static void print_string(struct printer *printer, int width, int precision, struct buffer *out) {
    uint64_t address = take(printer, 8);
    size_t start = out->size;
    if (address)
        kjit_emu_read_string(printer->caller, address, precision < 0 ? MAX_PRINTED : (size_t)precision, out);
    else if (precision < 0 || precision >= 6) // As in glibc.
        kjit_buffer_text(out, "(null)");
    size_t size = out->size - start, wanted = (size_t)abs(width);
    if (size >= wanted) return;
    kjit_buffer_format(out, "%*s", (int)(wanted - size), "");
    if (width < 0 || out->failed) return;
    memmove(out->data + start + wanted - size, out->data + start, size);
    memset(out->data + start, ' ', wanted - size);
}

// The format is put together here from checked parts, so it always fits its arguments.
#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static void print_conversion(struct printer *printer, struct buffer *out) {
    char flags[8] = "", format[24];
    for (size_t count = 0; next_is(printer, "-+ #0"); advance(printer))
        if (!strchr(flags, printer->next)) flags[count++] = printer->next;
    int width = read_width(printer), precision = -1;
    if (strchr(flags, '-')) width = -abs(width);
    if (printer->next == '.') {
        advance(printer);
        precision = read_width(printer);
    }
    unsigned bits = 32;
    for (; next_is(printer, "hlzjtL"); advance(printer))
        bits = printer->next != 'h' ? 64 : bits == 16 ? 8 : 16;
    if (next_is(printer, "diouxX")) {
        uint64_t value = take(printer, bits == 64 ? 8 : 4) << (64 - bits);
        snprintf(format, sizeof format, "%%%s*.*ll%c", flags, printer->next);
        kjit_buffer_format(out, format, width, precision,
                           next_is(printer, "di") ? (long long)value >> (64 - bits)
                                                  : (long long)(value >> (64 - bits)));
    } else if (next_is(printer, "aAeEfFgG")) {
        uint64_t value = take(printer, 8);
        double number;
        memcpy(&number, &value, sizeof number);
        snprintf(format, sizeof format, "%%%s*.*%c", flags, printer->next);
        kjit_buffer_format(out, format, width, precision, number);
    } else if (printer->next == 'c') {
        kjit_buffer_format(out, "%*c", width, (int)take(printer, 4));
    } else if (printer->next == 'p') {
        kjit_buffer_format(out, "%*p", width, (void *)(uintptr_t)take(printer, 8));
    } else if (printer->next == 's') {
        print_string(printer, width, precision, out);
    } else {
        kjit_buffer_text(out, "%");
        if (printer->next != '%') return;
    }
    advance(printer);
}

uint64_t kjit_emu_printf(struct caller caller, const uint64_t *arguments) {
    if (!arguments[0]) return UINT64_MAX;
    struct run *run = caller.warp->run;
    struct printer printer = {caller, arguments[0] - 1, arguments[1], 0, 0};
    struct buffer *out = kjit_emu_text(run);
    for (advance(&printer); printer.next && out->size < MAX_PRINTED;) {
        char c = printer.next;
        advance(&printer);
        if (c == '%')
            print_conversion(&printer, out);
        else
            kjit_buffer_add(out, &c, 1);
    }
    if (out->failed) kjit_emu_stop(run, FAIL_NO_MEMORY());
    if (run->printed + out->size > run->machine->printf_limit || out->size >= MAX_PRINTED)
        kjit_emu_fault(caller.warp, caller.lane, caller.in,
                       "the kernel has printed more than the %zu bytes that one launch may; raise the "
                       "device's .printf_bytes",
                       run->machine->printf_limit);
    run->printed += fwrite(kjit_buffer_string(out), 1, out->size, stdout);
    return printer.used;
}
