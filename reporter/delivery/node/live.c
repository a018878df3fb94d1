#include "reporter/delivery/node/live.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "lib/model/calls.h"
#include "lib/pages/proc.h"

enum { TEXT_BYTES = 8192, STAT_FIELDS_BEFORE_KERNEL_TIME = 13 };

/* Another thread's CPU time is known only to within a few ticks of the scheduler. */
static const double UNCERTAIN_NS = 2e7;

/* Empty if it cannot be read. A `tid` of 0 stands for the process. */
static const char *proc_text(const struct pm_page *page, int tid, const char *name,
                             char text[TEXT_BYTES])
{
    char path[96];

    if (tid)
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", page->pid, tid, name);
    else
        snprintf(path, sizeof path, "/proc/%d/%s", page->pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, TEXT_BYTES - 1);

    if (fd >= 0)
        close(fd);
    text[length > 0 ? length : 0] = 0;
    return text;
}

/* From a thread's "stat", whose fields are counted from the end of its name. */
static uint64_t kernel_ns(const char *stat)
{
    const char *at = strrchr(stat, ')');

    for (int i = 0; at && i < STAT_FIELDS_BEFORE_KERNEL_TIME; i++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) * (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK)) : 0;
}

static bool read_usage(const struct pm_page *page, const struct pm_activity *activity,
                       struct pm_usage *usage)
{
    int tid = activity->lead_tid;
    char text[TEXT_BYTES];
    struct pm_schedstat stat;
    struct timespec process;
    clockid_t clock;

    if (tid <= 0 || page->pid <= 0 ||
        !pm_parse_schedstat(proc_text(page, tid, "schedstat", text), &stat) ||
        !pm_parse_labelled(proc_text(page, tid, "status", text),
                           "\nvoluntary_ctxt_switches:", &usage->sleeps) ||
        clock_getcpuclockid(page->pid, &clock) != 0 || clock_gettime(clock, &process) != 0)
        return false;
    usage->cpu_ns = stat.cpu_ns;
    usage->queued_ns = stat.queued_ns;
    usage->kernel_ns = kernel_ns(proc_text(page, tid, "stat", text));
    usage->process_ns = (uint64_t)process.tv_sec * 1000000000 + (uint64_t)process.tv_nsec;
    if (!pm_parse_io(proc_text(page, 0, "io", text), &activity->own_io, &usage->io))
        usage->io = activity->last.io;
    return true;
}

void pm_live_activity(const struct pm_page *page, bool alive, uint64_t now, struct pm_activity *out)
{
    uint64_t version = page->activity.version;
    int64_t totals[PM_TOTALS];

    memcpy(out, &page->activity, sizeof *out);
    pm_page_totals(page, now, totals);

    struct pm_usage usage = out->last;
    usage.at = (struct pm_progress){totals[PM_TOTAL_ELAPSED], totals[PM_TOTAL_USEFUL],
                                    totals[PM_TOTAL_OMP_WAITED]};
    double since_ns = (double)pm_excess(usage.at.elapsed, out->last.at.elapsed) * page->ns_per_tick;

    if (!alive || page->phase != PM_RUNNING || !(page->elapsed & 1) || since_ns < UNCERTAIN_NS ||
        !read_usage(page, out, &usage) || version % 2 || page->activity.version != version)
        return;
    /* In another PID namespace, these numbers name some other thread. */
    double cpu_ns = (double)usage.cpu_ns - (double)out->last.cpu_ns;
    if (cpu_ns < -UNCERTAIN_NS || cpu_ns > since_ns + UNCERTAIN_NS ||
        usage.sleeps < out->last.sleeps)
        return;
    if (since_ns - cpu_ns < UNCERTAIN_NS && cpu_ns > since_ns / 2)
        usage.cpu_ns = out->last.cpu_ns + (uint64_t)since_ns;
    pm_activity_add(
        out, &usage,
        &(struct pm_activity_hints){page->ns_per_tick, out->last.at,
                                    pm_call_kind(pm_page_position(page, now).call) == PM_KIND_IO,
                                    page->omp_threads > 1});
}
