/* popmeter run: starts a command under the monitor, and reports its MPI runs however they end. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/model/choice.h"
#include "reporter/base/json.h"
#include "reporter/delivery/node/command_gpus.h"
#include "reporter/delivery/node/launch.h"
#include "reporter/delivery/node/pages.h"
#include "reporter/delivery/node/supervise.h"

static const char USAGE[] =
    "Usage: popmeter run [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "Runs COMMAND and prints the efficiency of each MPI run in it, and the use of\n"
    "the GPUs that it can see, on standard error.\n"
    "\n"
    "  -o, --output FILE  also write the report as JSON (%j job, %s step, %h host, %p pid)\n"
    "      --profile      sample where the useful time goes\n"
    "      --trace DIR    record every MPI call and message in DIR\n"
    "  -h, --help         show this text\n"
    "\n"
    "The exit status is that of COMMAND.\n"
    "Example: popmeter run --output report.json -- mpiexec -n 4 ./app\n";

/* With these launchers the ranks may start later or behind a firewall, so silence is no fault. */
static bool launches_elsewhere(const char *program)
{
    return pm_is_excluded("srun,salloc,sbatch,ssh", program);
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
    pm_environment_path("POPMETER_OUTPUT", output);
    pm_environment_path("POPMETER_TRACE", trace);
    pm_environment_path("POPMETER_PAGE_DIR", NULL);
    return argv + optind;
}

int main(int argc, char **argv)
{
    char **command = parse_options(argc, argv);
    struct pm_supervisor supervisor;
    struct pm_command_gpus gpus;
    struct pm_error error;
    struct pm_config *config = pm_config_load(NULL, &error); /* the report warns of a mistake */
    bool is_here = pm_switch_is_on(getenv("POPMETER"), true) && !launches_elsewhere(command[0]);

    pm_environment_site_settings(config);
    pm_supervisor_start(&supervisor);
    pm_command_gpus_start(&gpus, is_here ? config : NULL);
    bool started, preloaded = pm_environment_preload(&error) == 0;
    if (!preloaded)
        pm_warn("running without the monitor: %s", error.text);
    pm_environment_forward();

    int status = pm_launch(command, &started);
    json_t *account = pm_command_gpus_stop(&gpus, command[0], config);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (!pm_supervisor_stop(&supervisor) && started && preloaded && is_here &&
        !(pm_json_number(account, "gpu_hours_used") > 0))
        pm_warn("no MPI run has reported here; `popmeter doctor PROGRAM` tells why");
    if (account && started)
        pm_command_gpus_show(account, config);
    json_decref(account);
    pm_config_free(config);
    pm_runs_sweep(NULL);
    pm_exit_as(status);
}
