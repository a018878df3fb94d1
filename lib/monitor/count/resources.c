#include "lib/monitor/count/resources.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/model/choice.h"

enum { EVENTS = PM_PERF_EVENTS, UPDATE_EVERY_NS = 1000000000 };

static void read_usage(int64_t values[PM_CYCLES])
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    values[PM_PEAK_MEMORY] = usage.ru_maxrss * 1024;
    values[PM_USER_TIME] = usage.ru_utime.tv_sec * 1000000 + usage.ru_utime.tv_usec;
    values[PM_SYSTEM_TIME] = usage.ru_stime.tv_sec * 1000000 + usage.ru_stime.tv_usec;
    values[PM_MINOR_FAULTS] = usage.ru_minflt;
    values[PM_MAJOR_FAULTS] = usage.ru_majflt;
    values[PM_VOLUNTARY_SWITCHES] = usage.ru_nvcsw;
    values[PM_INVOLUNTARY_SWITCHES] = usage.ru_nivcsw;
}

/* The setting "software" counts kernel events instead, to test this where there are no counters. */
static void open_events(struct pm_perf_event *events, struct pm_run_info *run, const char *setting)
{
    static const uint64_t configs[2][EVENTS] = {
        {PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CACHE_MISSES},
        {PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_PAGE_FAULTS},
    };

    run->software_counters = setting && strcmp(setting, "software") == 0;
    run->counters_errno = pm_switch_is_on(setting, true) ? 0 : ECANCELED;
    for (int i = 0; i < EVENTS; i++) {
        struct perf_event_attr attributes = {
            .size = sizeof attributes,
            .type = run->software_counters ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
            .config = configs[run->software_counters][i],
            .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
            .inherit = 1,
            .exclude_kernel = 1,
            .exclude_hv = 1,
        };
        events[i].fd = run->counters_errno ? -1
                                           : (int)syscall(SYS_perf_event_open, &attributes, 0, -1,
                                                          -1, PERF_FLAG_FD_CLOEXEC);
        if (events[i].fd >= 0)
            ioctl(events[i].fd, PERF_EVENT_IOC_ID, &events[i].id);
        else if (i == 0 && !run->counters_errno)
            run->counters_errno = errno;
    }
}

/* The program may have closed the descriptor, and opened a file of its own in its place. */
static bool is_still_ours(const struct pm_perf_event *event)
{
    uint64_t id;
    return event->fd >= 0 && ioctl(event->fd, PERF_EVENT_IOC_ID, &id) == 0 && id == event->id;
}

static int64_t read_event(const struct pm_perf_event *event)
{
    struct {
        uint64_t value, enabled, running;
    } reading;

    if (!is_still_ours(event) || read(event->fd, &reading, sizeof reading) != sizeof reading ||
        !reading.running)
        return -1;
    /* The kernel lets events take turns when there are more of them than counters. */
    return (int64_t)((double)reading.value * (double)reading.enabled / (double)reading.running);
}

static void note_affinity(struct pm_page *page)
{
    uint64_t mask[PM_CPU_WORDS];

    if (sched_getaffinity(0, sizeof mask, (cpu_set_t *)mask) == 0)
        memcpy(page->cpus, mask, sizeof mask);
}

static bool read_line(const char *path, char *line, size_t size)
{
    FILE *file = fopen(path, "re");
    bool got = file && fgets(line, (int)size, file);

    if (file)
        fclose(file);
    if (got)
        line[strcspn(line, "\n")] = 0;
    return got;
}

/* The job's cpuset, in version 2 of the control groups or else version 1. */
static void note_allowed(uint64_t allowed[PM_CPU_WORDS])
{
    char group[1024], path[1100], list[4096];

    if (!read_line("/proc/self/cpuset", group, sizeof group) || strcmp(group, "/") == 0)
        return;
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/cpuset.cpus.effective", group);
    if (!read_line(path, list, sizeof list)) {
        snprintf(path, sizeof path, "/sys/fs/cgroup/cpuset%s/cpuset.effective_cpus", group);
        if (!read_line(path, list, sizeof list))
            return;
    }
    for (char *at = list; *at >= '0' && *at <= '9'; at += *at == ',') {
        unsigned long from = strtoul(at, &at, 10),
                      to = *at == '-' ? strtoul(at + 1, &at, 10) : from;
        for (unsigned long cpu = from; cpu <= to && cpu < 64 * PM_CPU_WORDS; cpu++)
            allowed[cpu / 64] |= UINT64_C(1) << cpu % 64;
    }
}

void pm_resources_start(struct pm_resources *r, struct pm_page *page, const char *setting)
{
    r->page = page;
    for (int i = 0; i < PM_PAGE_RESOURCES; i++)
        page->resources[i] = -1;
    note_affinity(page);
    note_allowed(page->allowed);
    open_events(r->events, &page->run, setting);
    read_usage(r->at_start);
    r->at_start[PM_PEAK_MEMORY] = 0;
}

static void write_to_page(const struct pm_resources *r)
{
    int64_t usage[PM_CYCLES];
    int cause = errno;

    read_usage(usage);
    for (int i = 0; i < PM_CYCLES; i++)
        r->page->resources[i] = usage[i] - r->at_start[i];
    for (int i = 0; i < EVENTS; i++)
        r->page->resources[PM_CYCLES + i] = read_event(&r->events[i]);
    errno = cause;
}

void pm_resources_update(struct pm_resources *r, uint64_t now)
{
    uint64_t elapsed = pm_watch_value(r->page->elapsed, now);

    if (elapsed >= r->updated + (uint64_t)(UPDATE_EVERY_NS / r->page->ns_per_tick)) {
        r->updated = elapsed;
        write_to_page(r);
    }
}

void pm_resources_finish(struct pm_resources *r)
{
    write_to_page(r);
    if (r->page->omp_threads <= 1) /* otherwise the OpenMP threads have added their own CPUs */
        note_affinity(r->page);
    for (int i = 0; i < EVENTS; i++)
        if (is_still_ours(&r->events[i]))
            close(r->events[i].fd);
}
