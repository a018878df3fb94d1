#include "reporter/delivery/formats.h"

#include <stdlib.h>
#include <strings.h>

#include "reporter/analysis/analysis.h"
#include "reporter/base/file.h"
#include "reporter/profile/profile.h"
#include "reporter/report/report.h"
#include "reporter/view/export.h"
#include "reporter/view/print.h"
#include "reporter/view/web/web.h"

static int write_text(FILE *out, json_t *reports, const struct pm_export *request,
                      struct pm_error *error)
{
    (void)error;
    for (size_t i = 0; i < json_array_size(reports); i++) {
        fputs(i ? "\n" : "", out);
        pm_report_print_saved(out, json_array_get(reports, i), request->full);
    }
    return 0;
}

static int write_json(FILE *out, json_t *reports, const struct pm_export *request,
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

static int write_csv(FILE *out, json_t *reports, const struct pm_export *request,
                     struct pm_error *error)
{
    return pm_export_csv(out, reports, request->table ? request->table : "regions", error);
}

static int write_html(FILE *out, json_t *reports, const struct pm_export *request,
                      struct pm_error *error)
{
    (void)request;
    return pm_web_write_reports(out, reports, error);
}

/* A format has one of the writers. */
static const struct pm_report_format {
    const char *name, *purpose;
    int (*write_all)(FILE *out, json_t *reports, const struct pm_export *, struct pm_error *);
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

void pm_formats_list(FILE *out)
{
    for (int i = 0; i < FORMATS; i++)
        fprintf(out, "  %-12s%s\n", formats[i].name, formats[i].purpose);
}

int pm_formats_choose(struct pm_export *request, const char *name, struct pm_error *error)
{
    if (!name)
        name = request->table ? "csv" : "text";
    request->format = formats;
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

static int select_runs(json_t *reports, const struct pm_export *request, struct pm_error *error)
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

int pm_formats_write(json_t *reports, const struct pm_export *request, struct pm_error *error)
{
    const struct pm_report_format *format = request->format;
    struct pm_sink sink;

    if (select_runs(reports, request, error) < 0)
        return -1;
    if (format->write_folder)
        return format->write_folder(request->output, json_array_get(reports, 0), error);
    if (pm_sink_open(&sink, request->output, error) < 0)
        return -1;
    int status = format->write_all ? format->write_all(sink.out, reports, request, error)
                                   : format->write_one(sink.out, json_array_get(reports, 0), error);
    return pm_sink_close(&sink, status, "the report", error);
}
