#include "lib/monitor/repeat.h"

static void settle(struct pm_repeat *repeat)
{
    if (repeat->calls)
        pm_repeat_settle(repeat, pm_repeat_traffic(repeat));
}

void pm_repeats_settle(void)
{
    for (int i = 0; i < PM_REPEATS; i++)
        settle(&pm_rank.page->repeats[i]);
}

void pm_repeats_forget(uintptr_t handle)
{
    for (int i = 0; i < PM_REPEATS; i++) {
        struct pm_repeat *repeat = &pm_rank.page->repeats[i];
        if (PM_LOAD(repeat->comm) == handle || PM_LOAD(repeat->type) == handle)
            PM_STORE(repeat->comm, 0);
    }
}

void pm_remember(struct pm_thread *t, struct pm_counter *counter, struct pm_signature signature,
                 struct pm_payload payload)
{
    uint64_t key = PM_LOAD(t->lane->key);

    if (!popmeter_preload_note.ready || counter >= &t->lane->counters[PM_SITES] ||
        pm_freed_in_call(t, signature.comm, signature.type))
        return;
    struct pm_repeat *repeat = pm_repeat_for(pm_rank.page, key, signature.rank);
    settle(repeat);
    repeat->key = key;
    repeat->count = signature.count;
    repeat->rank = signature.rank;
    repeat->counter = counter;
    repeat->unit = payload.bytes > 0 ? payload.bytes / signature.count : payload.bytes;
    repeat->peer = payload.peer;
    PM_STORE(repeat->type, (uintptr_t)signature.type);
    PM_STORE(repeat->comm, (uintptr_t)signature.comm);
}

int pm_repeat_end_slowly(int status, struct pm_repeat *repeat, uint64_t now, bool synchronizes)
{
    struct pm_ended ended = pm_end(&pm_first_thread, now);

    if (!status)
        pm_repeat_count_payloads(repeat, pm_repeat_traffic(repeat), 1);
    if (synchronizes && !status)
        pm_synchronized_all(&ended, (int)(repeat->key % PM_CALLS_MAX));
    else if (synchronizes)
        pm_not_synchronized(&ended, (int)(repeat->key % PM_CALLS_MAX));
    return status;
}
