/* popmeter run: starts a command under the monitor, and reports its MPI runs however they end. */
#include <getopt.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lib/model/choice.h"
#include "reporter/config/config.h"
#include "reporter/finish/deliver.h"
#include "reporter/run/child.h"
#include "reporter/run/environment.h"

static const char USAGE[] =
    "Usage: popmeter run [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "Runs COMMAND and prints the efficiency of each MPI run in it on standard error.\n"
    "\n"
    "  -o, --output FILE  also write the report as JSON (%j job, %s step, %h host, %p pid)\n"
    "      --profile      sample where the useful time goes\n"
    "      --trace DIR    record every MPI call and message in DIR\n"
    "  -h, --help         show this text\n"
    "\n"
    "The exit status is that of COMMAND.\n"
    "Example: popmeter run --output report.json -- mpiexec -n 4 ./app\n";

/* A launcher may return while its ranks are still dying. */
enum { LINGER_STEPS = 100, LINGER_STEP_NS = 20000000 };

static bool is_ours(const struct pm_run *run, const struct pm_supervisor *supervisor)
{
    return supervisor->id && run->info.supervisor == supervisor->id;
}

static bool has_unfinished_rank(const struct pm_run *run)
{
    for (int i = 0; i < run->set.count; i++)
        if (run->set.alive[i] && !run->set.pages[i]->released)
            return true;
    return false;
}

static struct pm_run *list_when_settled(struct pm_supervisor *supervisor)
{
    for (int step = 0;; step++) {
        pm_supervisor_notice(supervisor);
        struct pm_run *runs = pm_runs_list(NULL), *run = runs;
        while (run && !(is_ours(run, supervisor) && has_unfinished_rank(run)))
            run = run->next;
        if (!run || step == LINGER_STEPS)
            return runs;
        pm_runs_free(runs);
        nanosleep(&(struct timespec){.tv_nsec = LINGER_STEP_NS}, NULL);
    }
}

/* Returns how many runs there were. */
static int report_runs(struct pm_supervisor *supervisor)
{
    struct pm_run *runs = list_when_settled(supervisor);
    json_t *written = json_object();
    int count = 0;

    for (const struct pm_run *run = runs; run; run = run->next) {
        if (!is_ours(run, supervisor))
            continue;
        count++;
        pm_run_stamp(run, -1, 0);
        pm_deliver(run, &(struct pm_delivery){run->info.output, run->info.handover, true, written,
                                              INFINITY});
        if (!has_unfinished_rank(run))
            pm_run_remove(run);
    }
    json_decref(written);
    pm_runs_free(runs);
    return count;
}

/* With these, the ranks are on other nodes and report by themselves. */
static bool launches_elsewhere(const char *program)
{
    return pm_is_excluded("srun,salloc,sbatch,ssh", program);
}

static void apply_site_settings(void)
{
    struct pm_error error;
    struct pm_config *config = pm_config_load(NULL, &error); /* the report tells of a mistake */
    char seconds[32];

    if (!config)
        return;
    if (config->monitor.exclude)
        setenv("POPMETER_EXCLUDE", config->monitor.exclude, 0);
    if (config->monitor.page_dir)
        setenv("POPMETER_PAGE_DIR", config->monitor.page_dir, 0);
    snprintf(seconds, sizeof seconds, "%g", config->monitor.deadline_seconds);
    if (config->monitor.deadline_seconds > 0)
        setenv("POPMETER_DEADLINE", seconds, 0);
    pm_config_free(config);
}

static char **parse_options(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"profile", no_argument, NULL, 'p'},
                                            {"trace", required_argument, NULL, 't'},
                                            {"help", no_argument, NULL, 'h'},
                                            {NULL, 0, NULL, 0}};
    const char *output = NULL, *trace = NULL;
    int option;

    while ((option = getopt_long(argc, argv, "+o:h", options, NULL)) > 0 && option != '?') {
        if (option == 'h') {
            fputs(USAGE, stdout);
            exit(0);
        }
        output = option == 'o' ? optarg : output;
        trace = option == 't' ? optarg : trace;
        if (option == 'p') /* a rate that is set stays */
            setenv("POPMETER_PROFILE", "on", !pm_switch_is_on(getenv("POPMETER_PROFILE"), true));
    }
    if (option == '?' || optind == argc) {
        fputs(USAGE, stderr);
        exit(2);
    }
    apply_site_settings();
    pm_environment_path("POPMETER_OUTPUT", output);
    pm_environment_path("POPMETER_TRACE", trace);
    pm_environment_path("POPMETER_PAGE_DIR", NULL);
    return argv + optind;
}

int main(int argc, char **argv)
{
    char **command = parse_options(argc, argv), id[24];
    struct pm_supervisor supervisor;
    struct pm_error error;
    bool started, preloaded = pm_environment_preload(&error) == 0;

    if (!preloaded)
        pm_warn("running without the monitor: %s", error.text);
    pm_supervisor_start(&supervisor);
    snprintf(id, sizeof id, "%016lx", supervisor.id);
    setenv("POPMETER_SUPERVISOR", id, 1);
    pm_environment_forward();

    int status = pm_child_run(command, &supervisor, &started);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* A rank that made a folder and left no page has given its own warning, or has reported. */
    if (report_runs(&supervisor) == 0 && started && preloaded && supervisor.events >= 0 &&
        !supervisor.saw_run && pm_switch_is_on(getenv("POPMETER"), true) &&
        !launches_elsewhere(command[0]))
        pm_warn("no MPI run was measured on this node; `popmeter doctor PROGRAM` tells why");
    pm_supervisor_stop(&supervisor);
    pm_runs_sweep(NULL);
    pm_exit_as(status);
}
