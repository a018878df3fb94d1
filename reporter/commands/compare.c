/* popmeter compare: the scaling table of several runs, and a regression gate. */
#include <getopt.h>
#include <stdlib.h>
#include <strings.h>

#include "reporter/analysis/compare.h"
#include "reporter/delivery/comparison.h"

static void usage(void)
{
    fputs("Usage: popmeter compare [OPTION]... FILE|JOBID[.STEP]...\n"
          "Shows POP's scaling table of several runs, for each region. The run with the\n"
          "fewest cores is the reference; among equals, the one that is named first.\n\n"
          "  -f, --format FORMAT    text (the default), json or html\n"
          "  -o, --output FILE      write there, not to standard output\n"
          "      --scaling KIND     strong, weak or auto (the default)\n"
          "      --region GLOB      only these regions; may be repeated\n"
          "      --fail-below [METRIC=]VALUE\n"
          "                         fail if a run's parallel efficiency, or METRIC, is lower\n"
          "      --fail-on-drop [METRIC=]VALUE\n"
          "                         fail if a run's parallel or global efficiency, or\n"
          "                         METRIC, is more than VALUE below the first-named run's\n"
          "      --cluster, --config, --portal, --token-file\n"
          "                         for a JOBID, as in popmeter report\n\n"
          "Exit status: 0, or 1 if a limit was broken, or 2 if nothing could be compared.\n"
          "Example:  popmeter compare main.json branch.json --fail-on-drop 0.05\n",
          stdout);
}

static int choose_format(struct pm_comparison *request, const char *name, struct pm_error *error)
{
    static const char *const names[] = {"text", "json", "html"};

    for (request->format = 0; request->format <= PM_COMPARISON_HTML; request->format++)
        if (strcasecmp(name, names[request->format]) == 0)
            return 0;
    return pm_fail(error, "there is no format \"%s\"; choose from: text, json, html", name);
}

static int take_option(struct pm_comparison *request, int option, struct pm_error *error)
{
    const char **texts[128] = {['o'] = &request->output,        ['S'] = &request->scaling,
                               ['M'] = &request->fetch.cluster, ['C'] = &request->fetch.config,
                               ['P'] = &request->fetch.portal,  ['K'] = &request->fetch.token_file};

    switch (option) {
    case 'h':
        usage();
        exit(0);
    case 'f':
        return choose_format(request, optarg, error);
    case 'B':
    case 'D':
        return pm_gate_add(&request->gate, optarg, option == 'D', error);
    case 'R':
        request->gate.every_region = true;
        return json_array_append_new(request->regions, json_string_nocheck(optarg));
    case '?':
        return pm_fail(error, "popmeter compare --help lists the options");
    default:
        *texts[option] = optarg;
        return 0;
    }
}

static int parse(int argc, char **argv, struct pm_comparison *request, struct pm_error *error)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"scaling", required_argument, NULL, 'S'},
                                            {"region", required_argument, NULL, 'R'},
                                            {"fail-below", required_argument, NULL, 'B'},
                                            {"fail-on-drop", required_argument, NULL, 'D'},
                                            {"cluster", required_argument, NULL, 'M'},
                                            {"config", required_argument, NULL, 'C'},
                                            {"portal", required_argument, NULL, 'P'},
                                            {"token-file", required_argument, NULL, 'K'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};

    for (int option; (option = getopt_long(argc, argv, "f:o:h", options, NULL)) != -1;)
        if (take_option(request, option, error) < 0)
            return -1;
    if (optind == argc)
        return pm_fail(error, "name the reports to compare: popmeter compare A.json B.json");
    if (argc - optind > PM_COMPARE_RUNS_MAX)
        return pm_fail(error, "at most %d runs can be compared", PM_COMPARE_RUNS_MAX);
    return 0;
}

int main(int argc, char **argv)
{
    struct pm_comparison request = {.regions = json_array()};
    struct pm_error error = {"out of memory"};
    int status = parse(argc, argv, &request, &error) < 0
                     ? -1
                     : pm_comparison_run(argv + optind, &request, &error);

    if (status < 0 && *error.text)
        pm_warn("%s", error.text);
    json_decref(request.regions);
    return status < 0 ? 2 : status;
}
