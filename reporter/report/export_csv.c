/* The tables of a report as CSV. A column is named for the key that it holds. */
#include <string.h>
#include <strings.h>

#include "reporter/report/csv.h"
#include "reporter/report/export.h"
#include "reporter/report/report.h"

struct column {
    const char *path;
    const char *heading; /* if it is not the path */
};

static const struct column run_columns[] = {{"run_id", NULL}, {0}};

static const struct column job_columns[] = {
    {"run_id", NULL},     {"status", NULL},     {"job.cluster", "cluster"},
    {"job.id", "job"},    {"job.step", "step"}, {"job.user", "user"},
    {"executable", NULL}, {"nodes", NULL},      {0}};

static json_t *timeline_rows(const json_t *report)
{
    json_t *rows = json_deep_copy(pm_json_get(report, "timeline.bins")), *row;
    double width = pm_json_number(report, "timeline.bin_s");
    size_t index;

    json_array_foreach(rows, index, row)
    {
        pm_json_set(row, "start_s", pm_json_real(index * width));
        pm_json_set(row, "end_s", pm_json_real((index + 1) * width));
    }
    return rows;
}

static json_t *resource_rows(const json_t *report)
{
    json_t *rows = json_array(), *resources = json_object_get(report, "resources"), *spread;
    const char *key;

    json_object_foreach(resources, key, spread)
    {
        if (!json_object_get(spread, "total"))
            continue;
        json_t *row = json_copy(spread);
        pm_json_set(row, "resource", json_string(key));
        json_array_append_new(rows, row);
    }
    return rows;
}

static const struct table {
    const char *name;
    const char *key;                       /* of the report's array, or else */
    json_t *(*make)(const json_t *report); /* what makes the rows */
    const char *paths;                     /* separated by spaces */
} tables[] = {
    {"regions", "regions", NULL,
     "name ranks instances elapsed_s useful_s.mean useful_s.max mpi_s core_hours_lost"},
    {"ranks", "per_rank", NULL,
     "rank count host useful_s mpi_s io_s state call call_s threads cpus"},
    {"nodes", "per_node", NULL, "host count first_rank ranks useful_s mpi_s cpus allowed_cpus"},
    {"calls", "calls", NULL, "name kind count time_s mean_s max_s bytes wait_s operation_s"},
    {"sites", "sites", NULL,
     "call function file line module offset ranks count time_s mean_s max_s bytes"},
    {"sizes", "message_sizes", NULL, "kind min_bytes max_bytes count"},
    {"timeline", NULL, timeline_rows, "start_s end_s parallel load_balance communication"},
    {"peers", NULL, pm_report_links, "from to bytes messages"},
    {"resources", NULL, resource_rows, "resource total mean min max max_rank"},
    {"advice", "advice", NULL, "rule core_hours title evidence next_step link"},
};
enum { TABLES = sizeof tables / sizeof *tables };

/* The headings, if `row` is NULL. */
static void print_row(FILE *out, const struct table *table, const json_t *report, const json_t *row)
{
    bool regions = table == tables;
    const char *separator = "";
    char paths[256], *rest = paths;

    for (const struct column *column = regions ? job_columns : run_columns; column->path;
         column++) {
        fputs(separator, out);
        separator = ",";
        if (row)
            pm_csv_value(out, pm_json_get(report, column->path));
        else
            fputs(column->heading ? column->heading : column->path, out);
    }
    snprintf(paths, sizeof paths, "%s", table->paths);
    for (const char *path; (path = strsep(&rest, " "));) {
        fputc(',', out);
        if (row)
            pm_csv_value(out, pm_json_get(row, path));
        else
            fputs(regions && strcmp(path, "name") == 0 ? "region" : path, out);
    }
    for (int i = 0; regions && i < PM_METRICS; i++) {
        fputc(',', out);
        if (row)
            pm_csv_value(out,
                         pm_json_get(json_object_get(row, "efficiency"), pm_metric_table[i].key));
        else
            fputs(pm_metric_table[i].key, out);
    }
    fputc('\n', out);
}

int pm_export_csv(FILE *out, const json_t *reports, const char *name, struct pm_error *error)
{
    const struct table *table = tables;

    while (table < tables + TABLES && strcasecmp(name, table->name) != 0)
        table++;
    if (table == tables + TABLES) {
        pm_fail(error, "there is no table \"%s\"; choose from:", name);
        for (int i = 0; i < TABLES; i++)
            pm_fail(error, "%s%s %s", error->text, i ? "," : "", tables[i].name);
        return -1;
    }
    print_row(out, table, NULL, NULL);
    for (size_t run = 0; run < json_array_size(reports); run++) {
        const json_t *report = json_array_get(reports, run);
        json_t *rows =
            table->key ? json_incref(json_object_get(report, table->key)) : table->make(report);

        for (size_t i = 0; i < json_array_size(rows); i++)
            print_row(out, table, report, json_array_get(rows, i));
        json_decref(rows);
    }
    return 0;
}
