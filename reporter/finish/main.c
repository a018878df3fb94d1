/* popmeter-finish: writes reports from pages, for the monitor and for Slurm's plugin. */
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/finish/deliver.h"
#include "reporter/util/error.h"

static const char USAGE[] =
    "Usage: popmeter-finish FOLDER\n"
    "       popmeter-finish --job ID [--step S] [--into DIR] [--snapshot] [--ended TASK:AGO]...\n"
    "Reports the ended run whose pages are in FOLDER, or hands over this node's part of each dead\n"
    "run of a job and removes its pages. --snapshot hands over the live runs instead. --ended\n"
    "says how many seconds ago a task ended; any other counts as having ended now.\n";

struct request {
    const char *job, *step, *into;
    bool snapshot;
    char **ended; /* NULL ends it */
};

static int finish_folder(const char *path)
{
    struct pm_run *run = pm_run_open(path);

    if (!run) {
        pm_warn("no report, because the pages in %s are gone", path);
        return 1;
    }
    pm_run_stamp(run, -1, 0);
    /* The rank that waits for us gives up after POPMETER_REPORT_SECONDS. */
    const char *limit = getenv("POPMETER_REPORT_SECONDS");
    struct pm_delivery delivery = {run->info.output, run->info.handover, true, NULL,
                                   0.9 * (limit ? strtod(limit, NULL) : PM_TRACE_REPORT_SECONDS)};
    int status = pm_deliver(run, &delivery);
    pm_runs_free(run);
    return status < 0;
}

static void stamp(const struct pm_run *run, char **ended)
{
    for (char *ago; *ended; ended++) {
        long task = strtol(*ended, &ago, 10);
        if (*ago == ':' && task >= 0)
            pm_run_stamp(run, (int)task, strtod(ago + 1, NULL));
    }
    pm_run_stamp(run, -1, 0);
}

static bool is_requested(const struct pm_run *run, const struct request *request)
{
    if (strcmp(run->info.job, request->job) != 0 ||
        (request->step && strcmp(run->info.step, request->step) != 0))
        return false;
    if (!request->snapshot)
        return !run->alive;
    /* A snapshot must not overwrite the final report that a rank is about to hand over. */
    for (int i = 0; i < run->set.count; i++)
        if (run->set.alive[i] && run->set.pages[i]->phase == PM_RUNNING)
            return true;
    return false;
}

static int finish_job(const struct request *request)
{
    struct pm_run *runs = pm_runs_list(NULL);
    int status = 0;

    for (const struct pm_run *run = runs; run; run = run->next) {
        if (!is_requested(run, request))
            continue;
        stamp(run, request->ended);
        struct pm_delivery delivery = {
            .output = request->snapshot ? NULL : run->info.output,
            .handover = request->into ? request->into : run->info.handover,
        };
        if (pm_deliver(run, &delivery) < 0)
            status = 1;
        else if (!request->snapshot)
            pm_run_remove(run);
    }
    pm_runs_free(runs);
    return status;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"job", required_argument, NULL, 'j'},  {"step", required_argument, NULL, 's'},
        {"into", required_argument, NULL, 'i'}, {"ended", required_argument, NULL, 'e'},
        {"snapshot", no_argument, NULL, 'n'},   {NULL, 0, NULL, 0}};
    struct request request = {.ended = calloc(argc, sizeof(char *))};
    int option, ends = 0, status = 2;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    while ((option = getopt_long(argc, argv, "", options, NULL)) > 0 && option != '?') {
        request.job = option == 'j' ? optarg : request.job;
        request.step = option == 's' ? optarg : request.step;
        request.into = option == 'i' ? optarg : request.into;
        request.snapshot |= option == 'n';
        if (option == 'e' && request.ended)
            request.ended[ends++] = optarg;
    }
    if (option == '?' || !request.ended || argc - optind != (request.job ? 0 : 1)) {
        fputs(USAGE, stderr);
    } else {
        status = request.job ? finish_job(&request) : finish_folder(argv[optind]);
        pm_runs_sweep(NULL);
    }
    free((void *)request.ended);
    return status;
}
