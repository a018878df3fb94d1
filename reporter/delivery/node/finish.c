#include "reporter/delivery/node/finish.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "reporter/delivery/node/deliver.h"
#include "reporter/delivery/node/exchange.h"

/* The kernel reports the close a moment before it releases the page's lock. */
enum { AFTER_EVENT_MS = 5, CHECKS_AFTER_EVENT = 8, WITHOUT_EVENTS_MS = 100, CHECK_MS = 5000 };
enum { EVENTS, GATHERER, SOURCES };
/* How long to wait for a step's ranks to die: Slurm sees a wrapper script end before its rank. */
enum { DYING_CHECKS = 25, DYING_CHECK_US = 20000 };

/* The time limit of the rank that waits for this process. See lib/monitor/run/reporter.c. */
static double time_limit(const struct pm_run *run)
{
    const char *setting = getenv("POPMETER_REPORT_SECONDS");
    double seconds = setting ? strtod(setting, NULL) : 0;

    return seconds > 0 && seconds < 1e9 ? seconds
           : *run->info.trace           ? PM_TRACE_REPORT_SECONDS
           : getenv("POPMETER_PROFILE") ? PM_PROFILE_REPORT_SECONDS
                                        : PM_REPORT_SECONDS;
}

int pm_finish_run(const char *path, bool rank_waits, bool has_stderr)
{
    struct pm_run *run = pm_run_open(path);

    if (!run) {
        pm_warn("no report, because the pages in %s are gone", path);
        return 1;
    }
    double limit = time_limit(run);
    if (rank_waits) /* in case the rank is killed before it can enforce the limit */
        alarm((unsigned)limit + 2);
    pm_run_stamp(run, -1, 0);
    int status = pm_deliver(run, &(struct pm_delivery){
                                     .handover = run->info.handover,
                                     .has_stderr = has_stderr,
                                     .deadline = pm_monotonic_seconds() + 0.85 * limit,
                                     .trace_seconds = 0.9 * limit,
                                 });
    pm_runs_free(run);
    return status < 0;
}

int pm_finish_decline(void)
{
    const char *supervisor = getenv(PM_SUPERVISOR);
    struct pm_error ignored;

    return !supervisor ||
           pm_gatherer_connect(supervisor, 1, pm_monotonic_seconds() + 1, &ignored) < 0;
}

static void stamp(const struct pm_run *run, char **ended)
{
    for (char *ago; *ended; ended++) {
        long task = strtol(*ended, &ago, 10);
        if (*ago == ':' && task >= 0)
            pm_run_stamp(run, (int)task, strtod(ago + 1, NULL));
    }
}

/* A snapshot must not overwrite the final report that a rank is about to hand over. */
static bool is_running(const struct pm_run *run)
{
    for (int i = 0; i < run->set.count; i++)
        if (run->set.alive[i] && run->set.pages[i]->phase == PM_RUNNING)
            return true;
    return false;
}

static bool is_of_step(const struct pm_run *run, const struct pm_finish_job *request)
{
    return request->step && strcmp(run->info.step, request->step) == 0;
}

static struct pm_run *list_runs(const struct pm_finish_job *request)
{
    for (int check = 0;; check++) {
        struct pm_run *runs = pm_runs_list(NULL), *run = runs;
        while (run && !(run->alive && strcmp(run->info.job, request->job) == 0 &&
                        is_of_step(run, request) && *request->ended))
            run = run->next;
        if (!run || check == DYING_CHECKS)
            return runs;
        pm_runs_free(runs);
        usleep(DYING_CHECK_US);
    }
}

int pm_finish_job(const struct pm_finish_job *request)
{
    struct pm_delivery delivery = {.deadline = pm_monotonic_seconds() + PM_ORPHAN_SECONDS};
    struct pm_run *runs = list_runs(request);
    int status = 0;

    for (const struct pm_run *run = runs; run; run = run->next) {
        if (strcmp(run->info.job, request->job) != 0 ||
            (request->step && !is_of_step(run, request)))
            continue;
        delivery.handover = request->into ? request->into : run->info.handover;
        stamp(run, request->ended);
        pm_run_stamp(run, -1, 0);
        if (request->snapshot && is_running(run))
            status |= pm_deliver_snapshot(run, delivery.handover);
        else if (!request->snapshot && pm_run_is_over(run))
            status |= pm_deliver_orphan(run, &delivery);
    }
    pm_runs_free(runs);
    return status != 0;
}

static int announce(const struct pm_run *run)
{
    double deadline = pm_monotonic_seconds() + PM_ORPHAN_SECONDS;
    struct pm_message watching = {.header = pm_exchange_header(run, PM_MESSAGE_WATCHING)};
    struct pm_error ignored; /* the run's report meets the same error, and warns */
    int gatherer = pm_exchange_open(run, deadline, &ignored);

    if (gatherer >= 0)
        pm_message_send(gatherer, &watching, deadline);
    return gatherer;
}

/* A rank has its page mapped for writing, so the kernel reports the file closed when it dies. */
static void stamp_closed_pages(int events, int folder)
{
    _Alignas(struct inotify_event) char bytes[4096];
    ssize_t size;

    while ((size = read(events, bytes, sizeof bytes)) > 0) {
        for (const char *at = bytes; at < bytes + size;) {
            const struct inotify_event *event = (const void *)at;
            if (event->len && pm_has_suffix(event->name, ".page"))
                pm_page_stamp(folder, event->name, 0);
            at += sizeof *event + event->len;
        }
    }
}

/* False if the gatherer has gone. */
static bool is_asked_to_flush(int gatherer)
{
    struct pm_header header;

    return pm_receive_bytes(gatherer, &header, sizeof header, pm_monotonic_seconds() + 1) == 0 &&
           header.kind == PM_MESSAGE_FLUSH;
}

/* Returns the run as it stands when it is time to report it, or NULL if its pages are gone. */
static struct pm_run *await_end(const char *path, struct pollfd sources[SOURCES])
{
    bool flush = false;

    for (int quick_checks = 0;; quick_checks -= quick_checks > 0) {
        struct pm_run *run = pm_run_open(path);
        if (!run || !run->alive || flush)
            return run;
        pm_run_stamp(run, -1, 0);
        poll(sources, SOURCES,
             quick_checks             ? AFTER_EVENT_MS
             : sources[EVENTS].fd < 0 ? WITHOUT_EVENTS_MS
                                      : CHECK_MS);
        if (sources[EVENTS].revents) {
            stamp_closed_pages(sources[EVENTS].fd, run->folder);
            quick_checks = CHECKS_AFTER_EVENT;
        }
        if (sources[GATHERER].revents && !(flush = is_asked_to_flush(sources[GATHERER].fd)))
            sources[GATHERER].fd = -1;
        pm_runs_free(run);
    }
}

/* Returns true if the run was reported as it stood, and goes on. */
static bool report_at_end(const char *path, int events, int gatherer)
{
    struct pm_run *run =
        await_end(path, (struct pollfd[]){{events, POLLIN, 0}, {gatherer, POLLIN, 0}});
    bool goes_on = run && run->alive;

    if (run)
        pm_deliver_orphan(
            run, &(struct pm_delivery){.handover = run->info.handover,
                                       .deadline = pm_monotonic_seconds() + PM_ORPHAN_SECONDS});
    pm_runs_free(run);
    if (gatherer >= 0)
        close(gatherer);
    return goes_on;
}

void pm_finish_watch(const char *path)
{
    int events = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    int source = inotify_add_watch(events, path, IN_CLOSE_WRITE | IN_DELETE) >= 0 ? events : -1;
    struct pm_run *run = pm_run_open(path);
    int gatherer = run ? announce(run) : -1;

    pm_runs_free(run);
    if (report_at_end(path, source, gatherer))
        report_at_end(path, source, -1);
    /* Last, since it takes the kernel some milliseconds. */
    if (events >= 0)
        close(events);
}
