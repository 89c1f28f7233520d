// Fails each allocation in turn, with logs made up for the purpose so that no compiler runs.
#include "cache/faults.h"
#include "compile/dialect/dialect.h"
#include "compile/options.h"
#include "support/test.h"

static const char logs[] = "a.cu(24): error: namespace \"std\" has no member \"string\"\n"
                           "a.cu(73): error: identifier \"uint32_t\" is undefined\n"
                           "__nv_nvrtc_builtin_header.h(1): error: expected an identifier\n"
                           "utility(1): error: namespace \"cuda::std\" has no member \"as_const\"\n";

static kjit_status make_attempts(struct arena *arena, const struct named_bytes *file, bool *rewritten) {
    struct options options;
    struct attempt attempt;
    const char *advice;
    TRY(kjit_options_parse(arena, STRINGS("-DT=float", "-O3", "-Xcompiler", "-Ia", "-code=sm_80"), &options));
    TRY(kjit_attempt_first(arena, &(struct unit){file, 1, .options = options.flags}, &attempt));
    for (bool again = true; again;) TRY(kjit_attempt_next(&attempt, logs, &again, &advice));
    *rewritten =
        !strstr(attempt.texts[0].data, "main") && strstr(attempt.prelude, "#define T float") && *advice;
    return KJIT_OK;
}

TEST(attempts_survive_each_failed_allocation) {
    const char *text = test_read(SOURCE_DIR "/tests/compile/dialect/programs/modern.cu");
    struct named_bytes file = {"a.cu", {text, strlen(text)}};
    for (long nth = 0, calls = 0; nth <= calls; nth++) {
        struct arena arena = {0};
        bool rewritten = false;
        faults_begin((struct fault_plan){.kind = FAULT_MEMORY, .nth = nth});
        kjit_status status = make_attempts(&arena, &file, &rewritten);
        kjit_arena_free(&arena);
        struct fault_outcome outcome = faults_end();
        ck_assert_msg(rewritten || (nth && status == KJIT_ERROR_OUT_OF_MEMORY), "call %ld: %d", nth, status);
        ck_assert_int_eq(outcome.leaked_blocks, 0);
        if (nth == 0) calls = outcome.calls;
        ck_assert_int_gt(calls, 10);
    }
}
