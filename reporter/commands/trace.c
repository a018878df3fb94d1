/* popmeter trace: replays a run's raw trace, and converts it for viewers. */
#include <getopt.h>
#include <limits.h>
#include <signal.h>

#include "reporter/analysis/analysis.h"
#include "reporter/base/file.h"
#include "reporter/report/report.h"
#include "reporter/trace/convert.h"
#include "reporter/trace/progress.h"
#include "reporter/trace/summary.h"
#include "reporter/trace/trace.h"
#include "reporter/view/sections.h"

static const double QUIET_SECONDS = 2; /* at the end of a job, before progress shows */

static const char USAGE[] =
    "Usage: popmeter trace [OPTIONS] DIR\n"
    "Replays the trace that `popmeter run --trace DIR` recorded, and converts it.\n\n"
    "  --format LIST  write only these: otf2, paraver, perfetto, timeline, or none\n"
    "  --report FILE  put the replay's results into this report of the same run\n"
    "  --run NAME     take this run of DIR/raw, not the report's or the latest one\n"
    "  --json         print the results as JSON\n";

struct request {
    unsigned formats;
    uint64_t room; /* bytes on disk; --room is how a job limits the conversion at its end */
    const char *run, *report_path;
    json_t *report;
    bool json;
    char folder[PATH_MAX];
};

static void print_json(const json_t *trace)
{
    json_dumpf(trace, stdout, JSON_COMPACT);
    putchar('\n');
    fflush(stdout);
}

static int save_report(const struct request *request, json_t *trace, struct pm_error *error)
{
    pm_trace_set(request->report, json_incref(trace));
    pm_report_conclude(request->report, NULL);
    char *text = pm_must(pm_report_dump(request->report));
    int status = pm_file_write_output(request->report_path, text, strlen(text), error);
    free(text);
    return status;
}

static int work(const struct request *request, struct pm_archive *archive, struct pm_error *error)
{
    if (pm_archive_survey(archive, error) < 0)
        return -1;
    json_t *trace = pm_trace_summary(archive, request->folder);
    struct pm_conversion conversion = {request->formats, request->room,
                                       json_object_get(trace, "files"),
                                       json_object_get(trace, "omitted")};
    int status = 0;

    if (request->json && request->formats)
        print_json(trace);
    if (request->formats)
        status = pm_trace_convert(archive, request->folder, &conversion, error);
    if (request->json) {
        print_json(trace);
    } else {
        json_t *report = json_pack("{sO}", "trace", trace);
        pm_section_trace(stdout, report);
        json_decref(report);
    }
    if (request->report && save_report(request, trace, error) < 0)
        status = -1;
    json_decref(trace);
    return status;
}

static int serve(struct request *request, const char *folder, struct pm_error *error)
{
    char report_path[PATH_MAX];

    if (!realpath(folder, request->folder))
        return pm_fail(error, "%s: %m", folder);
    if (request->report_path) {
        if (!realpath(request->report_path, report_path))
            return pm_fail(error, "%s: %m", request->report_path);
        if (!(request->report = pm_report_load(report_path, error)))
            return -1;
        const char *run =
            pm_json_text_or(request->report, "trace.run", pm_json_text(request->report, "run_id"));
        if (request->run && strcmp(request->run, run) != 0)
            return pm_fail(error, "%s is of run %s, not of %s", report_path, run, request->run);
        request->run = run;
        request->report_path = report_path;
    }
    struct pm_archive *archive = pm_archive_open(request->folder, request->run, error);
    int status = archive ? work(request, archive, error) : -1;
    pm_archive_close(archive);
    request->report_path = NULL;
    return status;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'},
        {"report", required_argument, NULL, 'r'},
        {"run", required_argument, NULL, 'i'},
        {"json", no_argument, NULL, 'j'},
        {"room", required_argument, NULL, 'm'},
        {"help", no_argument, NULL, 'h'},
        {NULL, 0, NULL, 0},
    };
    static struct request request = {.formats = ~0U, .room = UINT64_MAX};
    struct pm_error error;

    argv[0] = "popmeter trace";
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'r') {
            request.report_path = optarg;
        } else if (option == 'i') {
            request.run = optarg;
        } else if (option == 'm') {
            request.room = strtoull(optarg, NULL, 10);
        } else if (option == 'j') {
            request.json = true;
        } else if (option != 'f') {
            fputs(USAGE, option == 'h' ? stdout : stderr);
            return option == 'h' ? 0 : 2;
        } else if (pm_trace_choose_formats(optarg, &request.formats, &error) < 0) {
            pm_warn("%s", error.text);
            return 2;
        }
    }
    if (optind + 1 != argc) {
        fputs(USAGE, stderr);
        return 2;
    }
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and is reported */
    pm_progress_show(request.json ? QUIET_SECONDS : 0);
    int status = serve(&request, argv[optind], &error);
    if (status < 0)
        pm_warn("%s", error.text);
    json_decref(request.report);
    return status < 0;
}
