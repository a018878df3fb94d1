/* Chooses the rank's lead: the thread that does its work, and whose time in MPI is therefore the
 * rank's. That is the initializing thread until there is evidence for another.
 *
 * A thread reviews the choice at its checkpoints. The caller lets only one do so at a time. */
#ifndef PM_LEAD_H
#define PM_LEAD_H

#include "lib/monitor/count/lane.h"
#include "lib/monitor/count/usage.h"

/* The thread that counts in one lane. Times are ticks. */
struct pm_candidate {
    struct pm_task task;
    atomic_bool alive;
    bool gave_way;   /* it has led while the work went on without it */
    uint64_t joined; /* when it made its first call */
    uint64_t mpi_at_join, cpu_at_join;
    /* Running totals at its last review. */
    struct pm_review {
        uint64_t now, own_mpi, rank_mpi, first_work, lead_mpi;
        unsigned lead;
    } last;
};

struct pm_leads {
    struct pm_page *page;
    uint64_t word_before; /* page->lead before its last change */
    struct pm_candidate candidates[PM_LANES];
    int64_t (*cpu_ns)(struct pm_task task);
    bool (*is_asleep)(struct pm_task task);
};

void pm_leads_start(struct pm_leads *leads, struct pm_page *page);

/* A thread begins to use a lane, and ends. Only the second may run beside a review. */
void pm_leads_join(struct pm_leads *leads, unsigned lane, struct pm_task task, uint64_t now);
void pm_leads_leave(struct pm_leads *leads, unsigned lane);

/* By the thread of that lane. Costs nothing while the initializing thread leads and asks. */
void pm_leads_review(struct pm_leads *leads, unsigned lane, uint64_t now);

#endif
