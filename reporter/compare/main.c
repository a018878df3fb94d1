/* popmeter compare: the scaling table of several runs, and a regression gate. */
#include <fnmatch.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "reporter/compare/compare.h"
#include "reporter/compare/gate.h"
#include "reporter/compare/print.h"
#include "reporter/report/report.h"
#include "reporter/report/sources.h"
#include "reporter/util/file.h"
#include "reporter/web/web.h"

enum { PASSED, GATE_FAILED, TROUBLE };
enum format { TEXT, JSON, HTML, FORMATS };

struct request {
    enum format format;
    const char *output, *scaling;
    json_t *regions; /* globs */
    struct pm_gate gate;
    struct pm_fetch_options fetch;
};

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

static int choose_format(struct request *request, const char *name, struct pm_error *error)
{
    static const char *const names[FORMATS] = {"text", "json", "html"};

    for (request->format = 0; request->format < FORMATS; request->format++)
        if (strcasecmp(name, names[request->format]) == 0)
            return 0;
    return pm_fail(error, "there is no format \"%s\"; choose from: text, json, html", name);
}

static int take_option(struct request *request, int option, struct pm_error *error)
{
    const char **texts[128] = {['o'] = &request->output,        ['S'] = &request->scaling,
                               ['M'] = &request->fetch.cluster, ['C'] = &request->fetch.config,
                               ['P'] = &request->fetch.portal,  ['K'] = &request->fetch.token_file};

    switch (option) {
    case 'h':
        usage();
        exit(PASSED);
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

static int parse(int argc, char **argv, struct request *request, struct pm_error *error)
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

/* Each name is read alone: two files of one run are two columns, not parts to merge. A file's
 * name goes into `titles` at its run's position. */
static json_t *read_runs(char **names, const struct request *request, json_t *titles,
                         struct pm_error *error)
{
    json_t *reports = json_array();

    for (; *names; names++) {
        json_t *runs = pm_sources_read((char *[]){*names, NULL}, &request->fetch, error);
        json_t *title = access(*names, F_OK) == 0 ? json_string(*names) : NULL;

        for (size_t i = 0; i < json_array_size(runs); i++) {
            json_array_append(reports, json_array_get(runs, i));
            json_array_append(titles, title ? title : json_null());
        }
        json_decref(title);
        if (!runs) {
            json_decref(reports);
            return NULL;
        }
        json_decref(runs);
    }
    return reports;
}

static void name_runs(json_t *runs, const json_t *titles)
{
    for (size_t i = 0; i < json_array_size(runs); i++) {
        json_t *run = json_array_get(runs, i);
        json_t *title = json_array_get(titles, pm_json_number(run, "position"));

        if (json_is_string(title))
            json_object_set(run, "name", title);
    }
}

static bool matches(const json_t *glob, const json_t *region)
{
    const char *pattern = json_string_value(glob), *name = pm_json_text(region, "name");

    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static int select_regions(json_t *regions, const json_t *globs, struct pm_error *error)
{
    for (size_t g = 0; g < json_array_size(globs); g++) {
        bool found = false;

        for (size_t i = 0; i < json_array_size(regions); i++)
            found |= matches(json_array_get(globs, g), json_array_get(regions, i));
        if (!found)
            return pm_fail(error, "no run has a region \"%s\"",
                           json_string_value(json_array_get(globs, g)));
    }
    for (size_t i = json_array_size(regions); json_array_size(globs) && i-- > 0;) {
        bool wanted = false;

        for (size_t g = 0; g < json_array_size(globs); g++)
            wanted |= matches(json_array_get(globs, g), json_array_get(regions, i));
        if (!wanted)
            json_array_remove(regions, i);
    }
    return 0;
}

static int write_comparison(FILE *out, json_t *comparison, enum format format,
                            struct pm_error *error)
{
    if (format == HTML && pm_web_write_comparison(out, comparison, error) < 0)
        return -1;
    if (format == TEXT)
        pm_compare_print(out, comparison);
    if (format == JSON && json_dumpf(comparison, out, JSON_COMPACT | JSON_REAL_PRECISION(12)) == 0)
        fputc('\n', out);
    return fflush(out) != 0 || ferror(out) ? pm_fail(error, "cannot write the table: %m") : 0;
}

static int deliver(json_t *comparison, const struct request *request, struct pm_error *error)
{
    char *text = NULL;
    size_t size = 0;

    if (!request->output)
        return write_comparison(stdout, comparison, request->format, error);
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        return pm_fail(error, "out of memory");
    int status = write_comparison(memory, comparison, request->format, error);
    fclose(memory);
    if (status == 0)
        status = pm_file_write_output(request->output, text, size, error);
    free(text);
    return status;
}

static int judge(json_t *comparison, const struct request *request, struct pm_error *error)
{
    const struct pm_gate *gate = &request->gate;
    json_t *regions = json_object_get(comparison, "regions");

    for (int i = 0; i < gate->count; i++)
        if (gate->limits[i].drop && json_array_size(json_object_get(comparison, "runs")) < 2) {
            pm_fail(error, "--fail-on-drop needs two runs: the baseline, then the new one");
            return TROUBLE;
        }
    if (select_regions(regions, request->regions, error) < 0)
        return TROUBLE;
    bool passed = !gate->count || pm_gate_apply(gate, comparison);
    const json_t *failures = pm_json_get(comparison, "gate.failures");

    if (deliver(comparison, request, error) < 0)
        return TROUBLE;
    /* A CI log must show why, wherever the table went. */
    for (size_t i = 0;
         (request->output || request->format != TEXT) && i < json_array_size(failures); i++)
        pm_warn("%s", json_string_value(json_array_get(failures, i)));
    return passed ? PASSED : GATE_FAILED;
}

int main(int argc, char **argv)
{
    struct request request = {.regions = json_array()};
    struct pm_error error = {"out of memory"};
    json_t *titles = json_array(), *reports = NULL, *comparison = NULL;
    int status = TROUBLE;

    if (parse(argc, argv, &request, &error) == 0 &&
        (reports = read_runs(argv + optind, &request, titles, &error)) &&
        (comparison = pm_compare(reports, request.scaling, &error))) {
        if (request.output && strcmp(request.output, "-") == 0)
            request.output = NULL;
        name_runs(json_object_get(comparison, "runs"), titles);
        status = judge(comparison, &request, &error);
    }
    if (status == TROUBLE && *error.text)
        pm_warn("%s", error.text);
    json_decref(comparison);
    json_decref(reports);
    json_decref(titles);
    json_decref(request.regions);
    return status;
}
