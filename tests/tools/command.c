// Checks the command's exit codes and its JSON.
#include "tools/command.h"

#include <jansson.h>

struct test_run command_expect(int code, struct test_run run, const char *file, int line) {
    if (run.exit_code != code)
        test_fail(file, line, "exit %d, not %d: %.1500s%.1500s", run.exit_code, code, run.out, run.err);
    // A sanitizer exits with 1 too.
    test_expect_part(run.err, "Sanitizer", false, file, line);
    return run;
}

const char *command_json(const char *text, const char *path) {
    json_error_t error;
    json_t *root = json_loads(text, 0, &error), *at = root;
    ck_assert_msg(root != NULL, "%s in: %.2000s", error.text, text);
    for (const char *step = path; *step; step += strspn(step, "/")) {
        size_t size = strcspn(step, "/");
        at = json_is_array(at) ? json_array_get(at, strtoul(step, NULL, 10))
                               : json_object_getn(at, step, size);
        step += size;
    }
    char *dumped = json_dumps(at, JSON_ENCODE_ANY | JSON_COMPACT);
    const char *value = test_format("%s", json_is_string(at) ? json_string_value(at)
                                          : dumped           ? dumped
                                                             : "absent");
    free(dumped);
    json_decref(root);
    return value;
}
