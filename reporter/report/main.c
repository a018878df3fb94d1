/* popmeter report: shows saved reports, or those of a job, in one of several formats. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "reporter/analysis/analysis.h"
#include "reporter/profile/profile.h"
#include "reporter/report/export.h"
#include "reporter/report/report.h"
#include "reporter/report/sources.h"
#include "reporter/util/file.h"
#include "reporter/web/web.h"

struct request {
    const struct format *format;
    const char *table, *output, *run;
    bool full, login;
    struct pm_fetch_options fetch;
};

static int write_text(FILE *out, json_t *reports, const struct request *request,
                      struct pm_error *error)
{
    (void)error;
    for (size_t i = 0; i < json_array_size(reports); i++) {
        fputs(i ? "\n" : "", out);
        pm_report_print_saved(out, json_array_get(reports, i), request->full);
    }
    return 0;
}

static int write_json(FILE *out, json_t *reports, const struct request *request,
                      struct pm_error *error)
{
    (void)request;
    for (size_t i = 0; i < json_array_size(reports); i++) {
        char *text = pm_report_dump(json_array_get(reports, i));

        if (!text)
            return pm_fail(error, "out of memory");
        fputs(text, out);
        free(text);
    }
    return 0;
}

static int write_csv(FILE *out, json_t *reports, const struct request *request,
                     struct pm_error *error)
{
    return pm_export_csv(out, reports, request->table ? request->table : "regions", error);
}

static int write_html(FILE *out, json_t *reports, const struct request *request,
                      struct pm_error *error)
{
    (void)request;
    return pm_web_write_reports(out, reports, error);
}

/* A format has one of the writers. */
static const struct format {
    const char *name, *purpose;
    int (*write_all)(FILE *out, json_t *reports, const struct request *, struct pm_error *);
    int (*write_one)(FILE *out, const json_t *report, struct pm_error *);
    int (*write_folder)(const char *folder, const json_t *report, struct pm_error *);
} formats[] = {
    {"text", "the efficiency boxes (the default)", .write_all = write_text},
    {"json", "the report itself, one line for each run", .write_all = write_json},
    {"csv", "one table, for a spreadsheet", .write_all = write_csv},
    {"html", "one self-contained page", .write_all = write_html},
    {"talp", "TALP's JSON, for TALP-Pages", .write_one = pm_export_talp},
    {"mpip", "mpiP's sections", .write_one = pm_export_mpip},
    {"hostfile", "the computed rank order, for SLURM_HOSTFILE",
     .write_one = pm_rank_order_write_hostfile},
    {"rank-order", "the same, as Cray's MPICH_RANK_ORDER", .write_one = pm_rank_order_write_mpich},
    {"folded", "the profile's call stacks, for flame graph tools",
     .write_one = pm_profile_write_folded},
    {"tau", "the profile as TAU's files, in the folder that --output names",
     .write_folder = pm_profile_write_tau},
};
enum { FORMATS = sizeof formats / sizeof *formats };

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
    for (int i = 0; i < FORMATS; i++)
        printf("  %-12s%s\n", formats[i].name, formats[i].purpose);
}

static int choose_format(struct request *request, const char *name, struct pm_error *error)
{
    if (!name)
        name = request->table ? "csv" : "text";
    while (request->format < formats + FORMATS && strcasecmp(name, request->format->name) != 0)
        request->format++;
    if (request->format == formats + FORMATS) {
        pm_fail(error, "there is no format \"%s\"; choose from:", name);
        for (int i = 0; i < FORMATS; i++)
            pm_fail(error, "%s%s %s", error->text, i ? "," : "", formats[i].name);
        return -1;
    }
    if (request->table && request->format->write_all != write_csv)
        return pm_fail(error, "--table goes with --format csv");
    if (request->format->write_folder && !request->output)
        return pm_fail(error, "--format %s needs --output FOLDER", name);
    return 0;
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
                               ['T'] = &request->table,
                               ['R'] = &request->run,
                               ['o'] = &request->output,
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
        request->full |= option == 'F';
        request->login |= option == 'L';
    }
    if (optind == argc && !request->login)
        return pm_fail(error, "name a report's file or a job: popmeter report FILE|JOBID");
    return choose_format(request, format, error);
}

static int select_runs(json_t *reports, const struct request *request, struct pm_error *error)
{
    for (size_t i = json_array_size(reports); request->run && i-- > 0;)
        if (!pm_json_text_is(json_array_get(reports, i), "run_id", request->run))
            json_array_remove(reports, i);
    if (!json_array_size(reports))
        return pm_fail(error, "none of these runs has the id \"%s\"", request->run);
    if (json_array_size(reports) == 1 || request->format->write_all)
        return 0;
    pm_fail(error, "--format %s holds one run; choose it with --run from:", request->format->name);
    for (size_t i = 0; i < json_array_size(reports); i++)
        pm_fail(error, "%s %s", error->text, pm_json_text(json_array_get(reports, i), "run_id"));
    return -1;
}

static int write_stream(FILE *out, json_t *reports, const struct request *request,
                        struct pm_error *error)
{
    const struct format *format = request->format;

    if ((format->write_all ? format->write_all(out, reports, request, error)
                           : format->write_one(out, json_array_get(reports, 0), error)) < 0)
        return -1;
    return fflush(out) != 0 || ferror(out) ? pm_fail(error, "cannot write the report: %m") : 0;
}

static int write_reports(json_t *reports, const struct request *request, struct pm_error *error)
{
    char *text = NULL;
    size_t size = 0;

    if (request->format->write_folder)
        return request->format->write_folder(request->output, json_array_get(reports, 0), error);
    if (!request->output || strcmp(request->output, "-") == 0)
        return write_stream(stdout, reports, request, error);

    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        return pm_fail(error, "out of memory");
    int status = write_stream(memory, reports, request, error);
    fclose(memory);
    if (status == 0)
        status = pm_file_write_output(request->output, text, size, error);
    free(text);
    return status;
}

int main(int argc, char **argv)
{
    struct request request = {.format = formats};
    struct pm_error error;
    json_t *reports = NULL;
    int status = 0;

    if (parse(argc, argv, &request, &error) < 0)
        status = 2;
    else if (request.login ? pm_sources_login(argv[optind], &request.fetch, &error) < 0
                           : !(reports = pm_sources_read(argv + optind, &request.fetch, &error)) ||
                                 select_runs(reports, &request, &error) < 0 ||
                                 write_reports(reports, &request, &error) < 0)
        status = 1;
    if (status && *error.text)
        pm_warn("%s", error.text);
    json_decref(reports);
    return status;
}
