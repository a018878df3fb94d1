/* Decides when to read the lead's use of its core and of files, and adds it to the page.
 *
 * A full reading is taken every few milliseconds. While the lead often loses its core, the meter
 * also looks every 0.1 ms at whether it has, which tells on which side of an MPI call that
 * happened. */
#ifndef PM_METER_H
#define PM_METER_H

#include "lib/model/page.h"
#include "lib/monitor/count/usage.h"

/* Times are ticks. The caller lets one thread at a time use it. */
struct pm_meter {
    struct pm_page *page;
    struct pm_proc_file schedstat, io;
    uint64_t turns; /* of the lead on a core, at the last look */
    struct pm_progress looked;
    uint64_t due, reading_due;
    uint64_t budget_until;  /* the readings so far use up the budget until this tick */
    uint64_t closely_until; /* it looks between readings until this one */
    bool has_start;         /* the page's last reading is of this lead, with no pause since */
};

void pm_meter_start(struct pm_meter *meter, struct pm_page *page);

/* By the lead, whose id is `tid`. It reads if that is due, or with `force`. Returns the tick at
 * which to call again. Leaves errno alone. */
uint64_t pm_meter_update(struct pm_meter *meter, int tid, uint64_t now, bool force);

/* Leaves out the time from the last reading until the next. */
void pm_meter_skip(struct pm_meter *meter);

void pm_meter_finish(struct pm_meter *meter);

#endif
