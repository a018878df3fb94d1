#include "lib/monitor/rank.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

enum { SHORTEST_NS = 500000, TRIES = 5 };

struct pm_rank pm_rank = {.stopped = true, .slow_path = true};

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

/* Takes the quickest of a few tries, since an interrupt may fall between the two readings. */
static struct pm_instant read_both_clocks(void)
{
    struct pm_instant best = {0};
    uint64_t tightest = UINT64_MAX;

    for (int i = 0; i < TRIES; i++) {
        uint64_t before = pm_now();
        int64_t ns = pm_clock_ns(CLOCK_MONOTONIC);
        uint64_t span = pm_now() - before;
        if (span < tightest) {
            tightest = span;
            best = (struct pm_instant){before + span / 2, ns};
        }
    }
    return best;
}

void pm_clock_choose(void)
{
    const char *wanted = pm_rank.preload->setting("POPMETER_CLOCK");
    bool monotonic = (wanted && strcasecmp(wanted, "monotonic") == 0) || !counter_is_steady();

    pm_rank.clock = monotonic ? PM_CLOCK_MONOTONIC : PM_CLOCK_COUNTER;
    pm_rank.calibration_start = read_both_clocks();
}

void pm_clock_calibrate(void)
{
    struct pm_instant origin = pm_rank.calibration_start, now;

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

void pm_warn(const char *format, ...)
{
    char text[1000];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!pm_rank.preload->passive)
        pm_rank.preload->warn(text);
}
