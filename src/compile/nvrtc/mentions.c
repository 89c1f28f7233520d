// Tells whether the headers of a preamble may come to test or expand a macro. It may say so wrongly, which
// only keeps modules from sharing them.
#include "compile/nvrtc/preamble.h"

// The libraries paste names like these together.
#define LIBRARY_MACROS "CUB_* THRUST_* CCCL_* LIBCUDACXX_*"

// After so many searches of the library's text, an index of its words costs less.
enum { MOST_SEARCHES = 16 };

kjit_status kjit_mentions_add(struct mentions *mentions, struct bytes text) {
    return kjit_words_collect(mentions->part->table->arena, &mentions->words, text);
}

kjit_status kjit_mentions_find(struct mentions *mentions, struct bytes name, size_t first, bool *found) {
    const struct includes *part = mentions->part;
    for (; mentions->files_read < part->files.count; mentions->files_read++) {
        const struct file *file = part->files.items[mentions->files_read];
        if (file->is_users && strcmp(file->name, OPTIONS_NAME) != 0)
            TRY(kjit_mentions_add(mentions, file->scan.text));
    }
    for (mentions->searches++;
         mentions->searches > MOST_SEARCHES && mentions->files_indexed < part->files.count;) {
        const struct file *file = part->files.items[mentions->files_indexed++];
        if (!file->is_users) TRY(kjit_words_collect(part->table->arena, &mentions->index, file->scan.text));
    }
    *found = kjit_is_among(name, LIBRARY_MACROS) || kjit_is_made_of(&mentions->words, name) ||
             kjit_map_get(&mentions->index, name.data, name.size);
    for (size_t i = first; i < part->files.count && !*found && !mentions->files_indexed; i++)
        *found = !part->files.items[i]->is_users && kjit_has_word(part->files.items[i]->scan.text, name);
    return KJIT_OK;
}
