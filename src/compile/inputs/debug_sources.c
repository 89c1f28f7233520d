// Debuggers and profilers read source lines from the file that the code names, so a text that has no file
// gets one. Its path depends on the texts alone, so that code from the cache names the right one.
#include "compile/inputs/request.h"

#include "base/os/file.h"
#include "base/os/scratch.h"
#include "compile/options/parts.h"
#include "image/names.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

bool kjit_debug_sources_folder(const struct recipe *recipe, char folder[DEBUG_FOLDER_SIZE]) {
    if (!kjit_recipe_names_folders(recipe)) return false;
    struct digest digest = kjit_digest_more((struct digest){0}, recipe->source.data, recipe->source.size);
    for (size_t i = 0; i < recipe->headers.count; i++)
        digest = kjit_digest_more(digest, recipe->headers.items[i].contents.data,
                                  recipe->headers.items[i].contents.size);
    for (size_t i = 0; i < recipe->link.count; i++)
        if (kjit_part_kind(recipe->link.items[i].name) == PART_SOURCE)
            digest = kjit_digest_more(digest, recipe->link.items[i].contents.data,
                                      recipe->link.items[i].contents.size);
    char text[DIGEST_TEXT_SIZE];
    kjit_digest_text(digest, text);
    snprintf(folder, DEBUG_FOLDER_SIZE, "/tmp/kjit-sources-%u/%.16s/", (unsigned)geteuid(), text);
    return true;
}

// Enters a folder of this user's own, and closes `parent`.
static int enter(int parent, const char *name, size_t size) {
    char part[256];
    struct stat info;
    snprintf(part, sizeof part, "%.*s", (int)size, name);
    bool climbs = strcmp(part, "..") == 0;
    if (!climbs) mkdirat(parent, part, 0700);
    int folder = climbs ? -1 : openat(parent, part, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    close(parent);
    if (folder < 0 || (fstat(folder, &info) == 0 && info.st_uid == geteuid())) return folder;
    close(folder);
    return -1;
}

static void write_text(const char *folder, struct named_bytes text) {
    char path[1024];
    if (snprintf(path, sizeof path, "%s%s", folder, text.name) >= (int)sizeof path || access(path, F_OK) == 0)
        return;
    const char *name = path + strlen("/tmp/");
    int at = open("/tmp", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (const char *slash; at >= 0 && (slash = strchr(name, '/')); name = slash + 1)
        at = enter(at, name, (size_t)(slash - name));
    if (at < 0) return;
    (void)kjit_file_replace(at, name, text.contents, 0600);
    close(at);
}

// Removes the folders beside `folder` that no load has used for a week.
static void remove_unused(const char *folder) {
    enum { UNUSED_SECONDS = 7 * 24 * 60 * 60, SWEEP_SECONDS = 60 * 60 };
    static _Atomic time_t last_sweep;
    char parent[DEBUG_FOLDER_SIZE];
    struct stat info;
    time_t now = time(NULL);
    if (now - last_sweep < SWEEP_SECONDS) return;
    last_sweep = now;
    snprintf(parent, sizeof parent, "%.*s", (int)(strchr(folder + strlen("/tmp/"), '/') - folder), folder);
    if (lstat(parent, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid())
        kjit_scratch_sweep(parent, "????????????????", UNUSED_SECONDS);
}

void kjit_debug_sources_write(const struct recipe *recipe) {
    char folder[DEBUG_FOLDER_SIZE];
    if (!kjit_debug_sources_folder(recipe, folder)) return;
    // Each load marks its folder as in use.
    if (utimensat(AT_FDCWD, folder, NULL, 0) != 0) remove_unused(folder);
    // Even a file's text is written, since a string of the same name and text shares its cache entry.
    write_text(folder, (struct named_bytes){recipe->file_name, recipe->source});
    for (size_t i = 0; i < recipe->headers.count; i++) write_text(folder, recipe->headers.items[i]);
    for (size_t i = 0; i < recipe->link.count; i++)
        if (kjit_part_kind(recipe->link.items[i].name) == PART_SOURCE)
            write_text(folder, recipe->link.items[i]);
}
