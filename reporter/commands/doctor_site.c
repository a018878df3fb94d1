/* popmeter doctor --site: checks the chain from the Slurm plugin to the portal. */
#include <getopt.h>
#include <stdio.h>
#include <unistd.h>

#include "reporter/doctor/check.h"

static const char usage[] =
    "Usage: popmeter doctor --site [--config FILE] [--no-job]\n"
    "Checks the chain from the Slurm plugin to the portal. Run it as root on a compute node.\n\n"
    "  --config FILE  the popmeter.conf to check (default: the one that the plugin reads)\n"
    "  --no-job       do not run a test job\n\n"
    "Exit status: 0 if there is no fault, 1 if there is, 2 for a mistake in the options.\n";

int main(int argc, char **argv)
{
    static const struct option known[] = {
        {"site", no_argument, NULL, 's'},
        {"config", required_argument, NULL, 'c'},
        {"no-job", no_argument, NULL, 'n'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *path = NULL;
    bool run_job = true;

    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'c')
            path = optarg;
        if (option == 'n')
            run_job = false;
        if (option == 'h')
            return fputs(usage, stdout) < 0;
        if (option == '?')
            return 2;
    }
    if (optind < argc) {
        pm_warn("--site takes no program, but got \"%s\"", argv[optind]);
        return 2;
    }
    pm_check_site(path, run_job);
    int faults = pm_problems();
    if (faults)
        printf("\n%d fault%s.\n", faults, faults == 1 ? "" : "s");
    else
        puts("\nNo faults.");
    fflush(stdout);
    _exit(faults > 0); /* a leak checker cannot inspect a process that has changed its user */
}
