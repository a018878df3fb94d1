/* The definitions of an OTF2 archive. A location's id is its row, a region's its name's index, and
 * a communicator's its index. */
#ifndef PM_TRACE_OTF2_H
#define PM_TRACE_OTF2_H

#include <otf2/otf2.h>

#include "reporter/trace/archive.h"

/* `counts` are the events of each row. Failures go to OTF2's error callback. */
void pm_otf2_define(OTF2_Archive *otf2, const struct pm_archive *archive, const uint64_t *counts);

#endif
