#include "reporter/trace/progress.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "reporter/base/seconds.h"

static const double TERMINAL_EVERY_S = 0.1, LOG_EVERY_S = 5;

static double shown_from = INFINITY, due;
static bool terminal;
static const char *step;
static uint64_t done, units_in_all;

static void draw(bool last)
{
    int percent = last || done >= units_in_all ? 100 : (int)(100 * done / units_in_all);

    fprintf(stderr, "%spopmeter trace: %-28s %3d%%%s", terminal ? "\r" : "", step, percent,
            last || !terminal ? "\n" : "");
    due = pm_monotonic_seconds() + (terminal ? TERMINAL_EVERY_S : LOG_EVERY_S);
}

void pm_progress_show(double after_seconds)
{
    terminal = isatty(STDERR_FILENO);
    shown_from = pm_monotonic_seconds() + after_seconds;
    due = shown_from + (terminal ? 0 : LOG_EVERY_S);
}

void pm_progress_step(const char *what, uint64_t total)
{
    if (step && pm_monotonic_seconds() >= shown_from)
        draw(true);
    step = what;
    done = 0;
    units_in_all = total;
}

void pm_progress_add(uint64_t units)
{
    done += units;
    if (step && pm_monotonic_seconds() >= due)
        draw(false);
}
