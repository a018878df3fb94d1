/* popmeter-finish: writes reports from pages, for the monitor and for Slurm's plugin. */
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "reporter/base/child.h"
#include "reporter/delivery/node/finish.h"
#include "reporter/delivery/node/pages.h"

static const char USAGE[] =
    "Usage: popmeter-finish FOLDER\n"
    "       popmeter-finish --job ID [--step S] [--into DIR] [--snapshot] [--ended TASK:AGO]...\n"
    "Reports the ended run whose pages are in FOLDER, or reports each dead run of a job and\n"
    "removes its pages. --snapshot hands over this node's part of the live runs instead. --ended\n"
    "says how many seconds ago a task ended; any other counts as having ended now.\n";

/* A rank that starts this program passes the run's folder, locked, as standard input. It waits for
 * the exit status as one byte on this descriptor. See lib/monitor/run/reporter.c. */
enum { ANSWER = 3 };

enum mode { BY_HAND, FOR_RANK, FOR_RANK_WITHOUT_STDERR, DECLINE, WATCH };

struct request {
    int mode;
    struct pm_finish_job of_job;
};

static bool parse_options(int argc, char **argv, struct request *request)
{
    const struct option options[] = {
        {"job", required_argument, NULL, 'j'},
        {"step", required_argument, NULL, 's'},
        {"into", required_argument, NULL, 'i'},
        {"ended", required_argument, NULL, 'e'},
        {"snapshot", no_argument, NULL, 'n'},
        {"rank", no_argument, &request->mode, FOR_RANK},
        {"rank-without-stderr", no_argument, &request->mode, FOR_RANK_WITHOUT_STDERR},
        {"decline", no_argument, &request->mode, DECLINE},
        {"watch", no_argument, &request->mode, WATCH},
        {NULL, 0, NULL, 0}};
    struct pm_finish_job *job = &request->of_job;
    int option, ends = 0;

    while ((option = getopt_long(argc, argv, "", options, NULL)) >= 0 && option != '?') {
        job->job = option == 'j' ? optarg : job->job;
        job->step = option == 's' ? optarg : job->step;
        job->into = option == 'i' ? optarg : job->into;
        job->snapshot |= option == 'n';
        if (option == 'e')
            job->ended[ends++] = optarg;
    }
    return option != '?' && argc - optind == (job->job || request->mode == DECLINE ? 0 : 1);
}

/* A rank passes on the application's descriptors and its limit on them. Undo both. */
static void drop_inherited_descriptors(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    pm_close_from(ANSWER + 1);
    fcntl(STDIN_FILENO, F_SETFD, FD_CLOEXEC);
    fcntl(ANSWER, F_SETFD, FD_CLOEXEC);
}

static int finish(const struct request *request, const char *path)
{
    if (request->mode == WATCH) {
        /* Slurm sends it to every process of a job that it cancels. */
        signal(SIGTERM, SIG_IGN);
        pm_finish_watch(path);
        return 0;
    }
    if (request->mode == DECLINE)
        return pm_finish_decline();
    int status = request->of_job.job ? pm_finish_job(&request->of_job)
                                     : pm_finish_run(path, request->mode != BY_HAND,
                                                     request->mode != FOR_RANK_WITHOUT_STDERR);
    pm_runs_sweep(NULL);
    return status;
}

int main(int argc, char **argv)
{
    struct request request = {.of_job.ended = calloc(argc, sizeof(char *))};
    char status = 2;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (!request.of_job.ended || !parse_options(argc, argv, &request)) {
        fputs(USAGE, stderr);
    } else {
        if (request.mode != BY_HAND)
            drop_inherited_descriptors();
        status = (char)finish(&request, argv[optind]);
        if (request.mode != BY_HAND && write(ANSWER, &status, 1) < 0)
            status = 1;
    }
    free((void *)request.of_job.ended);
    return status;
}
