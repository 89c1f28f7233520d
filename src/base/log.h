// Writes the log. `setting` is the level that the module or device asked for, or KJIT_LOG_DEFAULT.
#ifndef KJIT_BASE_LOG_H
#define KJIT_BASE_LOG_H

#include "base/error.h"

#include <stdbool.h>

// Settles `setting` against KJIT_LOG, and refuses a value of either that is no level.
kjit_status kjit_log_resolve(kjit_log_level setting, kjit_log_level *level);

bool kjit_log_wanted(kjit_log_level setting, kjit_log_level level);

void kjit_log(kjit_log_level setting, kjit_log_level level, const char *format, ...) KJIT_PRINTF(3, 4);

#endif
