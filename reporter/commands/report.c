/* popmeter report: shows saved reports, or those of a job, in one of several formats. */
#include <getopt.h>
#include <stdlib.h>

#include "reporter/delivery/formats.h"
#include "reporter/delivery/sources.h"

struct request {
    struct pm_fetch_options fetch;
    struct pm_export export;
    bool login;
};

static void usage(void)
{
    fputs("Usage: popmeter report [OPTION]... FILE|JOBID[.STEP]...\n"
          "Shows saved reports, or asks the site's portal for those of a job.\n"
          "FILE may be - for standard input. The parts of one run are merged.\n\n"
          "  -f, --format FORMAT    see below\n"
          "      --full             text: every table as well\n"
          "      --table TABLE      csv: regions (the default), ranks, nodes, calls, sites,\n"
          "                         sizes, timeline, peers, resources or advice\n"
          "      --run RUN_ID       only this one of a job's runs\n"
          "  -o, --output FILE      write there, not to standard output\n"
          "      --config FILE      judge the runs anew by this popmeter.conf\n"
          "      --cluster NAME     the job's cluster, if the portal serves several\n"
          "      --portal URL       the portal to ask\n"
          "      --token-file FILE  prove who you are with this token, not with MUNGE\n"
          "      --login            print a short-lived link that logs a browser in\n\n"
          "Formats:\n",
          stdout);
    pm_formats_list(stdout);
}

static int parse(int argc, char **argv, struct request *request, struct pm_error *error)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"full", no_argument, NULL, 'F'},
                                            {"table", required_argument, NULL, 'T'},
                                            {"run", required_argument, NULL, 'R'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"config", required_argument, NULL, 'C'},
                                            {"cluster", required_argument, NULL, 'M'},
                                            {"portal", required_argument, NULL, 'P'},
                                            {"token-file", required_argument, NULL, 'K'},
                                            {"login", no_argument, NULL, 'L'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *format = NULL;
    const char **texts[128] = {['f'] = &format,
                               ['T'] = &request->export.table,
                               ['R'] = &request->export.run,
                               ['o'] = &request->export.output,
                               ['C'] = &request->fetch.config,
                               ['M'] = &request->fetch.cluster,
                               ['P'] = &request->fetch.portal,
                               ['K'] = &request->fetch.token_file};

    for (int option; (option = getopt_long(argc, argv, "f:o:h", options, NULL)) != -1;) {
        if (option == 'h') {
            usage();
            exit(0);
        }
        if (option == '?')
            return pm_fail(error, "popmeter report --help lists the options");
        if (texts[option])
            *texts[option] = optarg;
        request->export.full |= option == 'F';
        request->login |= option == 'L';
    }
    if (optind == argc && !request->login)
        return pm_fail(error, "name a report's file or a job: popmeter report FILE|JOBID");
    return pm_formats_choose(&request->export, format, error);
}

int main(int argc, char **argv)
{
    struct request request = {0};
    struct pm_error error;
    json_t *reports = NULL;
    int status = 0;

    if (parse(argc, argv, &request, &error) < 0)
        status = 2;
    else if (request.login ? pm_sources_login(argv[optind], &request.fetch, &error) < 0
                           : !(reports = pm_sources_read(argv + optind, &request.fetch, &error)) ||
                                 pm_formats_write(reports, &request.export, &error) < 0)
        status = 1;
    if (status && *error.text)
        pm_warn("%s", error.text);
    json_decref(reports);
    return status;
}
