/* popmeter send: posts the node's spool, or given reports. */
#include <getopt.h>
#include <stdio.h>
#include <unistd.h>

#include "reporter/delivery/spool/send.h"

static const char usage[] =
    "Usage: popmeter send [OPTION]... [REPORT]...\n"
    "Posts the reports in this node's spool to the portal, or else each REPORT file.\n"
    "Started as root, it reads the token and then becomes the site's sender_user.\n\n"
    "  --config FILE    the popmeter.conf to read\n"
    "  --status         post nothing; show what waits, was refused or was dropped\n"
    "  --force          post even if the portal has asked for a pause\n"
    "  --retry-refused  first put the refused reports back in the queue\n"
    "  --quick          take under 2 s, and do nothing if the last attempt failed\n"
    "  --background     detach, and post once the back-off allows it\n\n"
    "Exit status: 0 if all was accepted, 1 if not, 2 for a mistake in the options.\n";

int main(int argc, char **argv)
{
    const char *path = NULL;
    struct pm_send_options options = {.mode = PM_SEND_NOW};
    const struct option known[] = {
        {"config", required_argument, NULL, 'c'},
        {"status", no_argument, &options.status, 1},
        {"force", no_argument, &options.mode, PM_SEND_FORCED},
        {"retry-refused", no_argument, &options.retry_refused, 1},
        {"quick", no_argument, &options.mode, PM_SEND_QUICK},
        {"background", no_argument, &options.mode, PM_SEND_BACKGROUND},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct pm_error error;

    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'c')
            path = optarg;
        if (option == 'h')
            return fputs(usage, stdout) < 0;
        if (option == '?')
            return 2;
    }
    if (argv[optind] && (options.status || options.retry_refused || options.mode != PM_SEND_NOW)) {
        pm_warn("only --config goes with a REPORT; the other options are for the spool");
        return 2;
    }
    struct pm_config *config = pm_config_load(path, &error);
    int status = config ? pm_send(&options, config, argv + optind, &error) : -1;
    if (status < 0)
        pm_warn("%s", error.text);
    pm_config_free(config);
    fflush(stdout);
    /* The leak checker of a test build cannot inspect a process that has changed its user. */
    _exit(status < 0);
}
