// kjit cache list, verify, prune and clear.
#include "tools/command.h"

#define NAMES " | sed '1d; $d' | cut -d' ' -f1 | xargs"

// Three entries, last used 40 days, 2 days and no time ago.
static void fill(void) {
    test_write("a.cu", SCALE);
    EXITS(0, "cp a.cu b.cu; cp a.cu c.cu; kjit build . --arch compute_80");
    EXITS(0, "touch -d '40 days ago' cache/a/*/* && touch -d '2 days ago' cache/b/*/*");
}

TEST(a_cache_that_is_not_there_is_empty_and_is_not_made) {
    CONTAINS(EXITS(0, "kjit cache list").out, "0 entries, 0 B, in ");
    JSON_IS(EXITS(0, "kjit cache list --json").out, "entries", "[]");
    PRINTS("", "(kjit cache verify && kjit cache prune && kjit cache clear) >/dev/null && ls");
    CONTAINS(EXITS(1, "kjit cache verify --cache-dir shiped").err, "shiped: No such file");
    CONTAINS(EXITS(1, "env -u HOME -u KJIT_CACHE_DIR kjit cache clear").err, "HOME is not set");
    CONTAINS(EXITS(1, "touch file; kjit cache list --cache-dir file").err, "Not a directory");
}

TEST(lists_entries_that_inspect_opens) {
    fill();
    PRINTS("a b c\n", "kjit cache list" NAMES);
    CONTAINS(EXITS(0, "kjit cache list").out, "\n3 entries, ");
    const char *json = EXITS(0, "kjit cache list --json").out, *entry = command_json(json, "entries/1/entry");
    JSON_IS(json, "entries/1/name", "b");
    JSON_IS(json, "entries/1/arch", "compute_80");
    PRINTS(
        test_format("%s %s\n", command_json(json, "entries/1/bytes"), command_json(json, "entries/1/used")),
        "stat -c '%%s %%Y' '%s'", entry);
    CONTAINS(EXITS(0, "kjit inspect '%s'", entry).out, "b for compute_80, from b.cu");
}

TEST(verify_finds_damage_and_removes_it_when_asked) {
    fill();
    CONTAINS(EXITS(0, "kjit cache verify").out, "3 of 3 entries sound");
    EXITS(0, "printf '\\377\\377' | dd of=$(ls cache/b/*/*) bs=1 seek=200 conv=notrunc");
    const char *out = EXITS(1, "kjit cache verify").out;
    CONTAINS(out, "damaged: ");
    CONTAINS(out, "b/");
    CONTAINS(out, "2 of 3 entries sound");
    out = EXITS(1, "kjit cache verify --json").out;
    JSON_IS(out, "entries/0/status", "ok");
    JSON_IS(out, "entries/1/status", "damaged");
    CONTAINS(EXITS(0, "kjit cache verify --remove").out, "removed: ");
    PRINTS("a c\n", "kjit cache list" NAMES);
}

TEST(prunes_by_age_and_size_and_clears_only_its_own) {
    fill();
    test_write("cache/a/notes.txt", "mine");
    CONTAINS(EXITS(0, "kjit cache prune").out, "removed 0 entries (0 B) and kept 3");
    CONTAINS(EXITS(0, "kjit cache prune --older-than 6w").out, "removed 0 ");
    CONTAINS(EXITS(0, "kjit cache prune --older-than 30d").out, "removed 1 entry");
    const char *json = EXITS(0, "kjit cache prune --json --max-size $(cat cache/c/*/* | wc -c)").out;
    JSON_IS(json, "removed", "1");
    JSON_IS(json, "kept", "1");
    PRINTS("c\n", "kjit cache list" NAMES);
    CONTAINS(EXITS(1, "KJIT_CACHE_MAX_SIZE=big kjit cache prune").err, "KJIT_CACHE_MAX_SIZE");
    CONTAINS(EXITS(0, "kjit cache clear").out, "removed 1 entry");
    PRINTS("cache/a/notes.txt\n", "find cache -type f");
}
