/* popmeter-fetch [--cluster NAME] [--config FILE] [--portal URL] [--token-file F] [--restart N]
 *                [--login | --account] JOBID
 * asks the portal on behalf of `popmeter report`, `compare` and `job`. See fetch.h. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "reporter/delivery/fetch.h"

static int parse_options(int argc, char **argv, struct pm_fetch *query)
{
    static const struct option table[] = {
        {"cluster", required_argument, NULL, 'c'}, {"config", required_argument, NULL, 'f'},
        {"portal", required_argument, NULL, 'p'},  {"token-file", required_argument, NULL, 't'},
        {"login", no_argument, NULL, 'l'},         {"account", no_argument, NULL, 'a'},
        {"restart", required_argument, NULL, 'r'}, {0}};

    for (int letter; (letter = getopt_long(argc, argv, "", table, NULL)) != -1;) {
        if (letter == 'c')
            query->options.cluster = optarg;
        else if (letter == 'f')
            query->options.config = optarg;
        else if (letter == 'p')
            query->options.portal = optarg;
        else if (letter == 't')
            query->options.token_file = optarg;
        else if (letter == 'l')
            query->login = true;
        else if (letter == 'a')
            query->account = true;
        else if (letter == 'r')
            query->options.restart = optarg;
        else
            return -1;
    }
    if (optind == argc && (query->login || query->account))
        return 0;
    if (optind != argc - 1)
        return -1;

    char *rest = argv[optind];
    query->job = strsep(&rest, ".");
    query->step = rest;
    return *query->job ? 0 : -1;
}

int main(int argc, char **argv)
{
    struct pm_fetch query = {0};
    struct pm_error error;

    if (parse_options(argc, argv, &query) < 0) {
        pm_warn("name one job, as JOBID or JOBID.STEP; see popmeter report --help");
        return 2;
    }

    struct pm_config *config = pm_config_load(query.options.config, &error);
    int result = config ? pm_fetch(&query, config, &error) : -1;
    if (result == 0 && fflush(stdout) != 0)
        result = pm_fail(&error, "cannot write: %m");
    if (result < 0 && query.account) /* `popmeter job` has Slurm to try before it says so */
        puts(error.text);
    else if (result < 0)
        pm_warn("%s", error.text);
    pm_config_free(config);
    return result < 0;
}
