#include "lib/monitor/count/own_cost.h"

#include "lib/monitor/count/polls.h"

enum { ROUNDS = 5, STEPS = 32 };

/* The least growth of `total` for each step, over a few rounds. It keeps its fraction, since a step
 * may take less than a tick of a coarse counter. */
static double least_each(void (*step)(void), uint64_t (*total)(void))
{
    uint64_t least = UINT64_MAX;

    for (int round = 0; round < ROUNDS; round++) {
        uint64_t before = total();
        for (int i = 0; i < STEPS; i++)
            step();
        least = pm_least(least, total() - before);
    }
    return (double)least / STEPS;
}

static void read_clock(void)
{
    volatile uint64_t now = pm_now();
    (void)now;
}

uint64_t pm_measure_clock(void)
{
    return (uint64_t)least_each(read_clock, pm_now);
}

/* Key 0 matches the still free slot 0, so these two add no site. */
__attribute__((noinline)) static void empty_call(void)
{
    struct pm_thread *t = popmeter_preload_thread;

    if (!pm_enter(t, 0, pm_frame()))
        t = pm_enter_slowly(0, pm_frame());
    pm_leave(t, pm_frame());
}

static volatile uint64_t no_site;
static void *volatile argument;

static int fail_poll(void *request, void *flag, void *status)
{
    (void)request, (void)flag, (void)status;
    return 0;
}

static int (*volatile next_poll)(void *, void *, void *) = fail_poll;

/* As wrappers.py writes it for MPI_Test. Making the key and keeping the arguments are a third of
 * the wrapper's share of a gap. */
__attribute__((noinline)) static int poll_wrapper(void *a1, void *a2, void *a3)
{
    uint64_t key = pm_take_key(0, __builtin_return_address(0)) & no_site;
    struct pm_thread *t = popmeter_preload_thread;

    if (PM_UNLIKELY(!pm_poll_enter(t, key, pm_frame()))) {
        void *volatile kept[] = {a1, a2, a3};
        t = pm_poll_begin_batch(key, pm_frame());
        a1 = kept[0], a2 = kept[1], a3 = kept[2];
    }
    return pm_poll_leave(t, pm_frame(), next_poll(a1, a2, a3), false);
}

static void empty_poll(void)
{
    poll_wrapper(argument, argument, argument);
}

static uint64_t gap_ticks(void)
{
    const struct pm_gaps *gaps = &popmeter_preload_thread->lane->gaps;

    return gaps->idle + gaps->work;
}

double pm_measure_wrappers(struct pm_thread *t)
{
    struct pm_page *page = pm_rank.page;
    struct pm_lane *lane = t->lane;

    pm_counting.polls = pm_poll_config(page->ns_per_tick, pm_clock_step(pm_rank.clock), 0);
    t->due = UINT64_MAX;
    t->quick_until = pm_rank.clock == PM_CLOCK_COUNTER ? UINT64_MAX : 0;
    pm_rank.stopped = false;

    page->call_cost_ns = least_each(empty_call, pm_now) * page->ns_per_tick;
    pm_counting.polls.time_every_poll = true;
    double empty_gap = least_each(empty_poll, gap_ticks);
    t->polling.left = UINT32_MAX;
    page->untimed_cost_ns = least_each(empty_poll, pm_now) * page->ns_per_tick;

    pm_rank.stopped = true;
    t->quick_until = 0;
    t->polling = (struct pm_polling){0};
    lane->counters[0] = (struct pm_counter){0};
    lane->gaps = (struct pm_gaps){0};
    lane->mpi = lane->polled = 0;
    popmeter_preload_note.gap.wanted = false;
    return empty_gap;
}
