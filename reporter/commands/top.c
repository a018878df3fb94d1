/* popmeter top: the efficiency of running jobs, and where each rank stands. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "reporter/report/describe.h"
#include "reporter/top/screen.h"

static const double INTERVAL_S = 1, JOB_INTERVAL_S = 2, FIRST_INTERVAL_S = 0.25;

static void usage(void)
{
    fputs("Usage: popmeter top [OPTION]...\n"
          "Shows your running MPI jobs on this node: their efficiency now and overall,\n"
          "the MPI call that each rank is in, and how busy a Slurm job's GPUs are.\n\n"
          "  -j, --job ID[.STEP]     a Slurm job instead, on all its nodes\n"
          "  -i, --interval SECONDS  between updates: 1, or 2 with --job; 0.25 with --once\n"
          "  -1, --once              print one update and end\n"
          "  -f, --format FORMAT     text, json (a line for each update) or prometheus\n\n"
          "Keys: q quits; arrows, Page Up/Down, Home and End scroll; s sorts the ranks;\n"
          "r shows all regions.\n",
          stdout);
}

static int parse_seconds(const char *text, double *seconds, struct pm_error *error)
{
    char *end;

    *seconds = strtod(text, &end);
    if ((*end && strcmp(end, "s") != 0) || !(*seconds >= 0.01 && *seconds <= 86400))
        return pm_fail(error, "the interval is a number of seconds from 0.01 to 86400, not \"%s\"",
                       text);
    return 0;
}

static int parse_format(const char *text, enum pm_top_format *format, struct pm_error *error)
{
    static const char *const names[] = {"text", "json", "prometheus"};

    for (*format = 0; *format < PM_TOP_FORMATS; ++*format)
        if (strcasecmp(text, names[*format]) == 0)
            return 0;
    return pm_fail(error, "there is no format \"%s\"; choose from: text, json, prometheus", text);
}

static int parse_option(int option, struct pm_top *request, struct pm_error *error)
{
    switch (option) {
    case 'j':
        request->source.job = optarg;
        return pm_is_job_id(optarg) ? 0 : pm_fail(error, "\"%s\" is not a job id", optarg);
    case 'i':
        return parse_seconds(optarg, &request->source.interval, error);
    case '1':
        request->once = true;
        return 0;
    case 'f':
        return parse_format(optarg, &request->format, error);
    case 'F': /* how --job starts this program on each node; the value is the first interval */
        request->feed = true;
        return parse_seconds(optarg, &request->source.first_interval, error);
    case 'C': /* likewise */
        request->source.components = (int)strtol(optarg, NULL, 10);
        return 0;
    case 'h':
        usage();
        exit(0);
    default:
        return pm_fail(error, "popmeter top --help lists the options");
    }
}

static int parse(int argc, char **argv, struct pm_top *request, struct pm_error *error)
{
    static const struct option options[] = {
        {"job", required_argument, NULL, 'j'},  {"interval", required_argument, NULL, 'i'},
        {"once", no_argument, NULL, '1'},       {"format", required_argument, NULL, 'f'},
        {"feed", required_argument, NULL, 'F'}, {"components", required_argument, NULL, 'C'},
        {"help", no_argument, NULL, 'h'},       {0}};
    struct pm_source_options *source = &request->source;
    const char *terminal = getenv("TERM");

    for (int option; (option = getopt_long(argc, argv, "j:i:1f:h", options, NULL)) != -1;)
        if (parse_option(option, request, error) < 0)
            return -1;
    if (optind < argc)
        return pm_fail(error, "popmeter top takes only options; for a job, use --job %s",
                       argv[optind]);
    if (request->format != PM_TOP_JSON)
        request->once |= request->format == PM_TOP_PROMETHEUS || !isatty(STDOUT_FILENO) ||
                         !terminal || strcmp(terminal, "dumb") == 0;
    if (!request->feed)
        source->first_interval =
            request->once && source->interval ? source->interval : FIRST_INTERVAL_S;
    if (!source->interval)
        source->interval = source->job ? JOB_INTERVAL_S : INTERVAL_S;
    return 0;
}

int main(int argc, char **argv)
{
    struct pm_top request = {0};
    struct pm_config *config;
    struct pm_error error;
    int status;

    if (parse(argc, argv, &request, &error) < 0) {
        pm_warn("%s", error.text);
        return 2;
    }
    if (!(config = pm_config_load(NULL, &error)))
        pm_warn("%s; going on without the site's settings", error.text);
    request.source.page_dir = config ? config->monitor.page_dir : NULL;
    request.source.run_dir = config ? config->slurm.run_dir : NULL;
    status = request.feed ? pm_source_feed(&request.source, &error)
                          : pm_top_show(&request, config, &error);
    if (status < 0)
        pm_warn("%s", error.text);
    pm_config_free(config);
    return status < 0;
}
