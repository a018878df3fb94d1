/* popmeter doctor: tells why there was no report, and what to do about it. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "reporter/base/install.h"
#include "reporter/doctor/check.h"

static const char USAGE[] =
    "Usage: popmeter doctor [PROGRAM]\n"
    "       popmeter doctor --site [OPTION]...\n"
    "Checks this installation and environment, and whether PROGRAM can be measured, without\n"
    "running it. --site checks the chain from Slurm's plugin to the portal instead.\n"
    "The exit status is 1 if there is a problem.\n";

static int check_site(char **argv)
{
    char path[PATH_MAX];
    struct pm_error error;

    if (pm_install_path("popmeter-doctor-site", path, &error) == 0) {
        execve(path, argv, pm_install_environment());
        pm_fail(&error, "%s: %m", path);
    }
    pm_warn("this installation cannot check a site (%s)", error.text);
    return 2;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {NULL, 0, NULL, 0}};

    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--site") == 0)
            return check_site(argv);
    int option = getopt_long(argc, argv, "+h", options, NULL);
    if (option >= 0 || argc - optind > 1) {
        fputs(USAGE, option == 'h' ? stdout : stderr);
        return option == 'h' ? 0 : 2;
    }
    pm_check_setup();
    bool measurable = optind == argc || pm_check_program(argv[optind]);
    return !measurable || pm_problems() > 0;
}
