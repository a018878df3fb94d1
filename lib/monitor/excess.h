/* A batch of untimed polls that ends late leaves an excess. This weighs what else is known about
 * it, so that the jitter of a storm of polls does not make every poll a timed one. All times are in
 * ticks, and each thread has its own evidence. */
#ifndef PM_EXCESS_H
#define PM_EXCESS_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

enum { PM_SLOW_CLASSES = 9 }; /* each twice as long as the last, up to about 100 microseconds */

struct pm_evidence {
    uint8_t slow[PM_SLOW_CLASSES]; /* untimed slow polls that the timed ones let expect */
    uint64_t forgiven;             /* excess let pass, less a hundredth of the time since */
    uint64_t check_due;            /* when the next three are to be read again */
    int64_t wall_ns, cpu_ns, sleeps;
};

enum pm_excess {
    PM_EXCESS_SLOW_POLL, /* the sample holds polls that are as slow */
    PM_EXCESS_SLIGHT,    /* unknown, but all such are within a hundredth of the time and 0.5 ms */
    PM_EXCESS_UNKNOWN,
};

void pm_excess_start(void);

/* A timed poll that stands for `untimed` others took this long. */
void pm_evidence_slow_poll(struct pm_evidence *e, uint64_t ticks, int untimed);

/* Call when `now` has reached e->check_due in a spin. It makes two system calls. */
void pm_evidence_refresh(struct pm_evidence *e, uint64_t now);

static inline void pm_evidence_good_batch(struct pm_evidence *e, uint64_t ticks)
{
    e->forgiven = e->forgiven > ticks / 100 ? e->forgiven - ticks / 100 : 0;
}

/* Whether another process or the hypervisor had the core for this much of a spin. */
bool pm_was_stolen(struct pm_evidence *e, uint64_t excess, uint64_t now);

/* Of an excess that was not stolen. */
enum pm_excess pm_excess_explain(struct pm_evidence *e, uint64_t excess);

#pragma GCC visibility pop

#endif
