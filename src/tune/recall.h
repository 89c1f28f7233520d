// Finds an earlier run's winner in the journals, and runs nothing.
#ifndef KJIT_TUNE_RECALL_H
#define KJIT_TUNE_RECALL_H

#include "tune/history.h"

// Gives the module of this very search's winner, or NULL.
kjit_status kjit_recall_winner(struct history *history, const struct journal_record **winner,
                               kjit_module **module);

// For a call that may try nothing: gives the best of any driver, space or budget that has passed this check
// beside this reference, or NULL. A call with no check takes any check's word. `reference` is the one that
// the caller names, or NO_CONFIG. It fails where there is none, and the reference is known to be wrong.
kjit_status kjit_recall_best(struct history *history, uint64_t reference,
                             const struct journal_record **winner, kjit_module **module);

#endif
