/* A report in the sections and columns of mpiP's.
 *
 * popmeter keeps a call site's figures for all ranks together, so the statistics have only mpiP's
 * "*" rows, and a "-" stands where it has a minimum. */
#include "config.h"

#include <math.h>
#include <string.h>

#include "reporter/report/describe.h"
#include "reporter/report/report.h"
#include "reporter/view/export.h"

enum { RULE_WIDTH = 75, TOP = 20, NAME_WIDTH = 200 };

struct mpip {
    FILE *out;
    const json_t *report;
    json_t *sites; /* copies, with their "id" and the "kind" of their call */
    double app_s, mpi_s;
};

static void heading(FILE *out, const char *title)
{
    char rule[RULE_WIDTH + 1] = "";
    int rest = RULE_WIDTH - 6 - (int)strlen(title);

    memset(rule, '-', RULE_WIDTH);
    fprintf(out, "%s\n@--- %s %.*s\n%s\n", rule, title, rest > 0 ? rest : 0, rule, rule);
}

static void intro(FILE *out, const char *name, const char *value)
{
    if (value && *value)
        fprintf(out, "@ %-25s: %s\n", name, pm_text_fit(value, NAME_WIDTH).text);
}

static double percent(double part, double whole)
{
    return whole > 0 && part > 0 ? 100 * part / whole : 0;
}

static double figure(const json_t *row, const char *key)
{
    return pm_json_number_or(row, key, 0);
}

/* mpiP's tables are split at spaces by scripts, so a cell is one word. */
static struct pm_phrase word(const char *text)
{
    struct pm_phrase phrase = pm_text_fit(text && *text ? text : "[unknown]", NAME_WIDTH);

    for (char *space = phrase.text; (space = strchr(space, ' '));)
        *space = '_';
    return phrase;
}

static struct pm_phrase call_of(const json_t *site)
{
    const char *name = pm_json_text_or(site, "call", "");

    return word(strncmp(name, "MPI_", 4) == 0 ? name + 4 : name);
}

static void print_header(const struct mpip *mpip)
{
    const json_t *report = mpip->report, *ranks = json_object_get(report, "per_rank"), *row;
    size_t index;

    fprintf(mpip->out, "@ mpiP\n@ Command : %s\n", word(pm_json_text(report, "executable")).text);
    intro(mpip->out, "Version", PACKAGE_STRING);
    intro(mpip->out, "Start time",
          pm_text_date(pm_json_number(report, "started_unix_s"), PM_DATE_SPACED).text);
    intro(mpip->out, "Stop time",
          pm_text_date(pm_json_number(report, "written_unix_s"), PM_DATE_SPACED).text);
    intro(mpip->out, "Timer Used", pm_json_text(report, "monitor.clock"));
    intro(mpip->out, "Status", pm_json_text(report, "status"));
    json_array_foreach(ranks, index, row) if (pm_json_text(row, "host"))
        fprintf(mpip->out, "@ %-25s: %.0f %s\n", "MPI Task Assignment", figure(row, "rank"),
                word(pm_json_text(row, "host")).text);
    fputc('\n', mpip->out);
}

static void print_tasks(const struct mpip *mpip)
{
    const json_t *ranks = json_object_get(mpip->report, "per_rank"), *row;
    size_t index;

    heading(mpip->out, "MPI Time (seconds)");
    fprintf(mpip->out, "%-4s %10s %10s    %5s\n", "Task", "AppTime", "MPITime", "MPI%");
    json_array_foreach(ranks, index, row)
    {
        double mpi = figure(row, "mpi_s"), app = figure(row, "useful_s") + mpi;

        fprintf(mpip->out, "%4.0f %10.3g %10.3g    %5.2f", figure(row, "rank"), app, mpi,
                percent(mpi, app));
        if (figure(row, "count") > 1)
            fprintf(mpip->out, "  (mean of %.0f tasks)", figure(row, "count"));
        fputc('\n', mpip->out);
    }
    fprintf(mpip->out, "   * %10.3g %10.3g    %5.2f\n", mpip->app_s, mpip->mpi_s,
            percent(mpip->mpi_s, mpip->app_s));
}

static struct pm_phrase file_of(const json_t *site)
{
    const char *file = pm_json_text(site, "file");

    return word(file ? basename(file) : pm_describe_site(site).text);
}

static void print_callsites(const struct mpip *mpip)
{
    int file_width = strlen("File/Address"), function_width = strlen("Parent_Funct");
    const json_t *site;
    size_t index;

    json_array_foreach(mpip->sites, index, site)
    {
        file_width = fmax(file_width, strlen(file_of(site).text));
        function_width = fmax(function_width, strlen(word(pm_json_text(site, "function")).text));
    }
    heading(mpip->out, pm_text_format("Callsites: %zu", json_array_size(mpip->sites)).text);
    fprintf(mpip->out, " ID Lev %-*s  Line %-*s MPI_Call\n", file_width, "File/Address",
            function_width, "Parent_Funct");
    json_array_foreach(mpip->sites, index, site)
        fprintf(mpip->out, "%3.0f   0 %-*s %5.0f %-*s %s\n", figure(site, "id"), file_width,
                file_of(site).text, figure(site, "line"), function_width,
                word(pm_json_text(site, "function")).text, call_of(site).text);
}

static void print_top_times(const struct mpip *mpip)
{
    heading(mpip->out, "Aggregate Time (top twenty, descending, milliseconds)");
    fprintf(mpip->out, "%-20s %4s %10s  %6s  %6s %10s\n", "Call", "Site", "Time", "App%", "MPI%",
            "Count");
    for (size_t i = 0; i < TOP && i < json_array_size(mpip->sites); i++) {
        const json_t *site = json_array_get(mpip->sites, i);
        double seconds = figure(site, "time_s");

        fprintf(mpip->out, "%-20s %4.0f %10.3g  %6.2f  %6.2f %10.0f\n", call_of(site).text,
                figure(site, "id"), 1e3 * seconds, percent(seconds, mpip->app_s),
                percent(seconds, mpip->mpi_s), figure(site, "count"));
    }
}

static void print_time_statistics(const struct mpip *mpip)
{
    const json_t *site;
    size_t index;

    heading(mpip->out, pm_text_format("Callsite Time statistics (all, milliseconds): %zu",
                                      json_array_size(mpip->sites))
                           .text);
    fprintf(mpip->out, "%-17s %4s %4s %6s %8s %8s %8s %6s %6s\n", "Name", "Site", "Rank", "Count",
            "Max", "Mean", "Min", "App%", "MPI%");
    json_array_foreach(mpip->sites, index, site) fprintf(
        mpip->out, "%-17s %4.0f %4s %6.0f %8.3g %8.3g %8s %6.2f %6.2f\n", call_of(site).text,
        figure(site, "id"), "*", figure(site, "count"), 1e3 * figure(site, "max_s"),
        1e3 * figure(site, "mean_s"), "-", percent(figure(site, "time_s"), mpip->app_s),
        percent(figure(site, "time_s"), mpip->mpi_s));
}

static const struct traffic {
    const char *kind; /* of call; NULL for all the rest */
    const char *top_title, *share, *statistics_title;
} traffics[] = {
    {NULL, "Aggregate Sent Message Size (top twenty, descending, bytes)", "Sent%",
     "Callsite Message Sent statistics (all, sent bytes)"},
    {"io", "Aggregate I/O Size (top twenty, descending, bytes)", "I/O%",
     "Callsite I/O statistics (all, I/O bytes)"},
    {"one_sided", "Aggregate RMA Origin Size (top twenty, descending, bytes)", "I/O%",
     "Callsite RMA statistics (all, origin bytes)"},
};
enum { TRAFFICS = sizeof traffics / sizeof *traffics };

static const struct traffic *traffic_of(const json_t *site)
{
    for (int i = 1; i < TRAFFICS; i++)
        if (pm_json_text_is(site, "kind", traffics[i].kind))
            return &traffics[i];
    return traffics;
}

static int by_bytes(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "bytes", "id");
}

static void print_sizes(const struct mpip *mpip, const struct traffic *traffic, bool top)
{
    json_t *sites = json_array(), *site;
    double all = 0;
    size_t index;

    json_array_foreach(mpip->sites, index,
                       site) if (figure(site, "bytes") > 0 && traffic_of(site) == traffic)
    {
        json_array_append(sites, site);
        all += figure(site, "bytes");
    }
    pm_json_sort(sites, by_bytes);
    if (all > 0)
        heading(mpip->out, top ? traffic->top_title : traffic->statistics_title);
    if (all > 0 && top)
        fprintf(mpip->out, "%-20s %4s %10s %10s %10s %6s\n", "Call", "Site", "Count", "Total",
                "Avrg", traffic->share);
    else if (all > 0)
        fprintf(mpip->out, "%-17s %4s %4s %7s %9s %9s %9s %9s\n", "Name", "Site", "Rank", "Count",
                "Max", "Mean", "Min", "Sum");
    json_array_foreach(sites, index, site)
    {
        double bytes = figure(site, "bytes"), count = figure(site, "count");

        if (!top)
            fprintf(mpip->out, "%-17s %4.0f %4s %7.0f %9s %9.4g %9s %9.4g\n", call_of(site).text,
                    figure(site, "id"), "*", count, "-", bytes / fmax(1, count), "-", bytes);
        else if (index < TOP)
            fprintf(mpip->out, "%-20s %4.0f %10.0f %10.3g %10.3g %6.2f\n", call_of(site).text,
                    figure(site, "id"), count, bytes, bytes / fmax(1, count), percent(bytes, all));
    }
    json_decref(sites);
}

static json_t *numbered_sites(const json_t *report)
{
    const json_t *calls = json_object_get(report, "calls");
    json_t *sites = json_deep_copy(json_object_get(report, "sites")), *kinds = json_object(), *row;
    size_t index;

    json_array_foreach(calls, index, row)
        json_object_set(kinds, pm_json_text(row, "name"), json_object_get(row, "kind"));
    json_array_foreach(sites, index, row)
    {
        pm_json_set(row, "id", pm_json_count(index + 1));
        json_object_set(row, "kind", json_object_get(kinds, pm_json_text(row, "call")));
    }
    json_decref(kinds);
    return sites;
}

int pm_export_mpip(FILE *out, const json_t *report, struct pm_error *error)
{
    struct pm_metric_inputs in = pm_report_inputs(pm_report_global(report));
    double useful =
        pm_json_number_or(report, "time.useful_s", pm_report_covered(report) * in.useful_mean);
    double mpi = pm_json_number_or(report, "time.mpi_s", pm_report_rank_seconds(report) - useful);
    const struct mpip mpip = {out, report, numbered_sites(report), fmax(0, useful + mpi),
                              fmax(0, mpi)};

    pm_text_style(out);
    print_header(&mpip);
    print_tasks(&mpip);
    print_callsites(&mpip);
    print_top_times(&mpip);
    for (int i = 0; i < TRAFFICS; i++)
        print_sizes(&mpip, &traffics[i], true);
    print_time_statistics(&mpip);
    for (int i = 0; i < TRAFFICS; i++)
        print_sizes(&mpip, &traffics[i], false);
    heading(out, "End of Report");
    json_decref(mpip.sites);
    return ferror(out) ? pm_fail(error, "cannot write the report: %m") : 0;
}
