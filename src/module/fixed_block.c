// In PTX the shape is the kernel's .reqntid directive. cubin.c reads it from a cubin.
#include "module/fixed_block.h"

#include "base/text.h"
#include "compile/signatures/cubin.h"

// The directives stand between the kernel's name and its body.
static void read_ptx(struct bytes ptx, const char *symbol, struct function *out) {
    size_t length = strlen(symbol);
    const char *at = ptx.data;
    while ((at = strstr(at, ".entry"))) {
        at += strlen(".entry");
        at += strspn(at, " \t\r\n");
        if (strncmp(at, symbol, length) == 0 && !kjit_in_word(at[length]) && at[strcspn(at, "{;")] == '{')
            break;
    }
    if (!at) return;
    struct bytes head = {at, strcspn(at, "{")};
    char *next = memmem(head.data, head.size, ".reqntid", strlen(".reqntid"));
    if (!next) return;
    next += strlen(".reqntid");
    for (int i = 0; i < 3; i++) {
        next += strspn(next, " \t\r\n");
        out->block[i] = !i || *next == ',' ? (uint32_t)strtoul(next + (i > 0), &next, 0) : 1;
    }
    out->grid_counts_clusters = kjit_bytes_have(head, ".blocksareclusters");
}

void kjit_read_fixed_block(const kjit_image *image, const char *symbol, struct function *out) {
    if (image->cubin.size)
        kjit_cubin_fixed_block(image->cubin, symbol, out->block, &out->grid_counts_clusters);
    else if (image->ptx.size)
        read_ptx(image->ptx, symbol, out);
}
