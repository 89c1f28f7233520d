// Kernels that went into a graph stay suspects, since the application may replay that at any time.
#include "device/suspects.h"

#include "base/buffer.h"

void kjit_suspects_add(struct suspects *suspects, struct function *function, bool is_captured) {
    struct suspect_list *list = is_captured ? &suspects->captured : &suspects->launched;
    pthread_mutex_lock(&suspects->lock);
    if (!is_captured) function->suspected_in = suspects->round;
    size_t at = 0, named = list->count < MOST_SUSPECTS ? list->count : MOST_SUSPECTS;
    while (at < named && strncmp(list->names[at], function->name, SUSPECT_NAME_SIZE - 1) != 0) at++;
    if (at == named) {
        char *name = list->names[list->count++ % MOST_SUSPECTS];
        size_t size = strnlen(function->name, SUSPECT_NAME_SIZE - 1);
        memcpy(name, function->name, size);
        name[size] = '\0';
    }
    suspects->notes += !is_captured;
    pthread_mutex_unlock(&suspects->lock);
}

uint64_t kjit_suspects_mark(struct suspects *suspects) {
    pthread_mutex_lock(&suspects->lock);
    suspects->round++;
    uint64_t mark = suspects->notes;
    pthread_mutex_unlock(&suspects->lock);
    return mark;
}

// What another thread has launched during the wait may still be running.
void kjit_suspects_clear(struct suspects *suspects, uint64_t mark) {
    pthread_mutex_lock(&suspects->lock);
    if (suspects->notes == mark) suspects->launched.count = 0;
    pthread_mutex_unlock(&suspects->lock);
}

static void add_list(struct buffer *out, const char *label, const struct suspect_list *list) {
    size_t first = list->count > MOST_SUSPECTS ? list->count - MOST_SUSPECTS : 0;
    for (size_t i = first; i < list->count; i++)
        kjit_buffer_format(out, "%s%s", i == first ? label : ", ", list->names[i % MOST_SUSPECTS]);
    if (first) kjit_buffer_text(out, ", and others before them");
}

void kjit_suspects_name(struct suspects *suspects, bool is_checked) {
    struct buffer text = {0};
    pthread_mutex_lock(&suspects->lock);
    add_list(&text, ". Kernels that may have caused it: ", &suspects->launched);
    add_list(&text, text.size ? "; and in graphs: " : ". Kernels in graphs that may have caused it: ",
             &suspects->captured);
    pthread_mutex_unlock(&suspects->lock);
    if (!text.size)
        kjit_buffer_text(&text, ". kjit has launched nothing since the last wait, so look to other code");
    else if (is_checked)
        kjit_buffer_text(&text,
                         ". Checking bounds did not prevent it; run the program under compute-sanitizer");
    else
        kjit_buffer_text(&text, ". To find a bad access, run the program again with KJIT_CHECK_BOUNDS=1");
    kjit_set_error("%s%s", kjit_last_error(), kjit_buffer_string(&text));
    kjit_buffer_free(&text);
}
