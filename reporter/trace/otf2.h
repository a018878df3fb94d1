/* The definitions of an OTF2 archive. A region's id is its name's index, and a communicator's its
 * index. Events name peers and roots by their world ranks (OTF2_GROUP_FLAG_GLOBAL_MEMBERS). */
#ifndef PM_TRACE_OTF2_H
#define PM_TRACE_OTF2_H

#include <otf2/otf2.h>

#include "reporter/trace/archive.h"

/* ViTE translates no rank: it takes the location with that id. */
static inline OTF2_LocationRef pm_otf2_location(const struct pm_archive *archive, size_t row)
{
    const struct pm_trace_header *header = &archive->rows.at[row].header;
    return (uint64_t)header->thread << 32 | (uint32_t)header->rank;
}

/* `counts` are the events of each row. Failures go to OTF2's error callback. */
void pm_otf2_define(OTF2_Archive *otf2, const struct pm_archive *archive, const uint64_t *counts);

#endif
