/* A program makes the same calls over and over. Once the initializing thread has made one, a
 * pm_repeat remembers its site and arguments, and what they amount to. The next such call only
 * compares them and adds one, and leaves bytes, sizes and partners to be multiplied out later. */
#ifndef PM_REPEAT_H
#define PM_REPEAT_H

#include <stddef.h>

#include "lib/monitor/payload.h"
#include "lib/monitor/sync.h"

#pragma GCC visibility push(hidden)

/* The arguments that decide what a call counts as; 0 for those that it lacks. */
struct pm_signature {
    MPI_Comm comm;
    MPI_Datatype type;
    int count, rank;
};

/* Each partner of a loop over neighbours has an entry of its own. */
PM_INLINE struct pm_repeat *pm_repeat_for(struct pm_page *page, uint64_t key, int rank)
{
    uint32_t hash = ((uint32_t)key + (uint32_t)rank) * (uint32_t)(PM_GOLDEN >> 32);
    char *place = (char *)page + (hash >> 19 & (PM_REPEATS - 1) * sizeof(struct pm_repeat));

    return (struct pm_repeat *)(PM_IN_REGISTER(place) + offsetof(struct pm_page, repeats));
}

PM_INLINE void pm_repeat_count_payloads(const struct pm_repeat *repeat, enum pm_traffic kind,
                                        uint64_t calls)
{
    struct pm_payload payload = {pm_repeat_bytes(repeat), repeat->peer};

    pm_count_payloads(&pm_first_thread, repeat->counter, kind, payload, calls);
}

/* Adds the calls that have been made to the lane. */
PM_INLINE void pm_repeat_settle(struct pm_repeat *repeat, enum pm_traffic kind)
{
    uint64_t calls = repeat->calls;

    if (!calls)
        return;
    /* In this order, a reader in between misses some calls rather than counting them twice. */
    repeat->calls = 0;
    atomic_signal_fence(memory_order_seq_cst);
    repeat->counter->count += calls;
    pm_repeat_count_payloads(repeat, kind, calls);
}

/* The same for all remembered calls. Only for the initializing thread, or
 * when no thread is calling MPI. */
void pm_repeats_settle(void);

/* Makes the next call with this datatype or communicator a new one. Any thread. */
void pm_repeats_forget(uintptr_t handle);

/* After a call that has succeeded and has been counted. */
void pm_remember(struct pm_thread *t, struct pm_counter *counter, struct pm_signature signature,
                 struct pm_payload payload);

/* Ends a remembered call for which there is more to do than pm_repeat_end does. Returns `status`.
 */
int pm_repeat_end_slowly(int status, struct pm_repeat *repeat, uint64_t now, bool synchronizes);

PM_INLINE int pm_repeat_end(int status, struct pm_repeat *repeat, uint64_t now, bool synchronizes)
{
    struct pm_thread *t = &pm_first_thread;
    struct pm_lane *lane = pm_rank.page->lanes;
    struct pm_counter *counter = repeat->counter;
    uint64_t ticks = now - PM_OWN(lane->entered);

    if (PM_UNLIKELY(status) || PM_UNLIKELY(now >= t->next_mark) ||
        PM_UNLIKELY(ticks > counter->longest) || (synchronizes && PM_UNLIKELY(pm_syncs.left <= 1)))
        return pm_repeat_end_slowly(status, repeat, now, synchronizes);
    uint64_t watch = pm_flip_watch(lane, now);
    if (synchronizes)
        pm_note_synchronization(watch);
    t->frame = 0;
    counter->ticks += ticks;
    repeat->calls++;
    return 0;
}

/* Whether a call that differs from the remembered one only in its count can take its place. With
 * no elements, a collective need not synchronize, and the datatype has not been looked at. */
PM_INLINE bool pm_repeat_can_resize(const struct pm_repeat *repeat, int count, bool synchronizes)
{
    return repeat->unit && count >= synchronizes;
}

/* Between such a call and pm_repeat_end. */
PM_INLINE void pm_repeat_resize(struct pm_repeat *repeat, int count, enum pm_traffic kind)
{
    pm_repeat_settle(repeat, kind);
    repeat->count = count;
}

#pragma GCC visibility pop

#endif
