/* One rank at one moment, as the parts of a summary take it from its page. */
#ifndef PM_READING_H
#define PM_READING_H

#include "lib/model/summary.h"

struct pm_reading {
    const struct pm_page *page;
    const struct pm_activity *activity;
    int64_t totals[PM_TOTALS];
    struct pm_position position;
    uint64_t now; /* or the tick of its death */
    double tick;  /* in seconds */
    double elapsed, useful, io;
    double unclassified; /* the useful time since the last reading of a rank that did not finish */
    int lanes;
};

static inline uint32_t pm_at_most(uint32_t value, uint32_t limit)
{
    return value < limit ? value : limit;
}

static inline bool pm_lane_has_led(const struct pm_page *page, int lane)
{
    return (page->other_leads | 1) >> lane & 1;
}

/* summary_calls.c. The first also sets the rank's `io`. */
void pm_summary_add_calls(struct pm_summary *summary, struct pm_reading *rank);
void pm_summary_add_links(struct pm_link links[PM_LINKS], const struct pm_reading *rank);

/* summary_course.c */
void pm_summary_add_timeline(struct pm_summary_totals *totals, const struct pm_reading *rank);
void pm_summary_add_syncs(struct pm_summary_syncs *syncs, const struct pm_reading *rank);

#endif
