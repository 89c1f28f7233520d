// Writes a search's results as one HTML page that needs nothing else: a chart for each parameter, and a
// table.
#ifndef KJIT_TOOLS_TUNING_PAGE_H
#define KJIT_TOOLS_TUNING_PAGE_H

#include "tuning/results.h"

kjit_status kjit_tune_write_page(const char *path, const struct tune_results *results);

#endif
