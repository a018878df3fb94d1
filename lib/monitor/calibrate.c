#include "lib/monitor/calibrate.h"

#include <stdio.h>
#include <string.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "lib/monitor/poll.h"

enum { SHORTEST_NS = 500000, ROUNDS = 5, REPEATS = 32 };

static struct instant {
    uint64_t ticks;
    int64_t ns;
} origin;

static bool counter_is_steady(void)
{
#if defined(__x86_64__)
    /* The kernel has checked that the counters of all cores agree if it still offers them. */
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/available_clocksource", "re");
    unsigned a, b, c, invariant = 0;
    char sources[256] = "tsc ";

    if (file) {
        if (!fgets(sources, sizeof sources, file))
            *sources = 0;
        fclose(file);
    }
    __get_cpuid(0x80000007, &a, &b, &c, &invariant);
    return strncmp(sources, "tsc ", 4) == 0 ? file || invariant & 1 << 8
                                            : strstr(sources, " tsc ") && invariant & 1 << 8;
#else
    return true;
#endif
}

/* The tightest of a few tries, since an interrupt may fall between the two clocks. */
static struct instant read_both_clocks(void)
{
    struct instant best = {0};
    uint64_t tightest = UINT64_MAX;

    for (int i = 0; i < ROUNDS; i++) {
        uint64_t before = pm_now();
        int64_t ns = pm_clock_ns(CLOCK_MONOTONIC);
        uint64_t span = pm_now() - before;
        if (span < tightest) {
            tightest = span;
            best = (struct instant){before + span / 2, ns};
        }
    }
    return best;
}

void pm_clock_choose(void)
{
    const char *wanted = pm_rank.preload->setting("POPMETER_CLOCK");
    bool monotonic = (wanted && strcasecmp(wanted, "monotonic") == 0) || !counter_is_steady();

    pm_rank.clock = monotonic ? PM_CLOCK_MONOTONIC : PM_CLOCK_COUNTER;
    origin = read_both_clocks();
}

void pm_clock_calibrate(void)
{
    struct instant now;

    pm_rank.page->run.clock = pm_rank.clock;
    if (pm_rank.clock == PM_CLOCK_MONOTONIC) {
        pm_rank.page->ns_per_tick = 1;
        return;
    }
    do
        now = read_both_clocks();
    while (now.ns - origin.ns < SHORTEST_NS && now.ticks - origin.ticks < 100 * SHORTEST_NS);
    pm_rank.page->ns_per_tick = (double)(now.ns - origin.ns) / (double)(now.ticks - origin.ticks);
}

/* The least that `step` took, on average over a round. */
static uint64_t least_ticks(void (*step)(struct pm_thread *), struct pm_thread *t)
{
    uint64_t least = UINT64_MAX;

    for (int round = 0; round < ROUNDS; round++) {
        uint64_t before = pm_now();
        for (int i = 0; i < REPEATS; i++)
            step(t);
        uint64_t span = pm_now() - before;
        least = span < least ? span : least;
    }
    return least / REPEATS;
}

static void read_clock(struct pm_thread *t)
{
    volatile uint64_t now = pm_now();
    (void)t, (void)now;
}

static void count_nothing(struct pm_thread *t)
{
    pm_untimed_begin(t, 0, 0);
    pm_untimed_end_quickly(t);
}

static void time_nothing(struct pm_thread *t)
{
    pm_begin(t, t->lane, 0, 0, pm_now());
    pm_end_quickly(t, t->lane, pm_now(), 0);
}

uint64_t pm_clock_cost(void)
{
    return least_ticks(read_clock, NULL);
}

/* Call 0 from address 0 has the key of a free slot, and so claims none. */
void pm_measure_own_cost(struct pm_thread *t)
{
    struct pm_page *page = pm_rank.page;

    popmeter_preload_note.caller = NULL;
    t->lane->counters[0].longest = UINT64_MAX;
    page->call_cost_ns = (double)least_ticks(time_nothing, t) * page->ns_per_tick;
    page->untimed_cost_ns = (double)least_ticks(count_nothing, t) * page->ns_per_tick;
    t->lane->counters[0] = (struct pm_counter){0};
    t->polling.skip = 0;
    t->lane->mpi = 0;
}
