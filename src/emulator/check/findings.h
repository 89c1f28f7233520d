// A finding is a bug that a launch can go on after, such as a race. A device lists each distinct one once,
// and its next wait reports the list.
#ifndef KJIT_EMULATOR_FINDINGS_H
#define KJIT_EMULATOR_FINDINGS_H

#include "emulator/run/run.h"

enum { MOST_FINDINGS = 50 };

// What a flag turns off, and a waiver names. The flag is 1 shifted by it.
enum finding_kind { FINDING_RACE, FINDING_WAIT, FINDING_UNWRITTEN, FINDING_BARRIER, FINDING_KINDS };

enum rule {
    RULE_SHARED_RACE,
    RULE_GLOBAL_RACE,
    RULE_READ_ONLY,
    RULE_BLOCK_NOT_STARTED,
    RULE_BLOCK_ENDED,
    RULE_ASYNCHRONOUS,
    RULE_PROXY,
    RULE_COPY_AT_EXIT,
    RULE_STREAMS,
    RULE_UNWRITTEN,
    RULE_SKIPPED_BARRIER,
    RULE_OTHER_BARRIER,
};

#define READ_ONLY_ADVICE                                                                           \
    "a read-only load is not ordered with any write, so read it with no __ldg, texture or `const " \
    "__restrict__` "                                                                               \
    "pointer"

// Two are the same if they break one rule on the same lines.
struct finding {
    enum rule rule;
    uint32_t place, other_place; // The second may be 0.
    bool writes, other_writes;
    // How far apart the threads are. Of the same findings the furthest is kept, whose advice mends them all.
    uint32_t distance;
    // Where it counts only if a load's value is used: the load's time, and the lane. Else the time is 0.
    uint32_t load_time, load_lane;
};

// Lists a finding of `lane` at `in`, which gives it its `place`. The arguments may include text from
// kjit_emu_text. False where it does not count, or not yet, so that another lane's still may.
bool kjit_emu_report(struct warp *warp, uint32_t lane, const struct instruction *in, struct finding finding,
                     const char *format, ...) KJIT_PRINTF(5, 6);

// Whether a report would change anything, for a caller whose text costs time.
bool kjit_emu_is_news(struct run *run, const struct finding *finding);

// Lists it with `text` as its whole message, unless it is waived. At the limit, the launch stops.
void kjit_emu_list_finding(struct run *run, const struct finding *finding, const char *text);

// Adds a line for each.
void kjit_emu_describe_findings(struct buffer *out, const struct findings *findings);

#endif
