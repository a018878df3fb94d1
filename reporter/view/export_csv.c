/* The tables of a report as CSV. A column is named for the key that it holds. */
#include <strings.h>

#include "reporter/base/text.h"
#include "reporter/report/report.h"
#include "reporter/view/csv.h"
#include "reporter/view/export.h"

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

#define OUTSIDE_MPI                                                                                \
    "computing_s=outside_mpi.computing_s blocked_s=outside_mpi.blocked_s "                         \
    "runnable_s=outside_mpi.runnable_s kernel_s=outside_mpi.kernel_s "                             \
    "file_wait_s=outside_mpi.file_wait_s file_kernel_s=outside_mpi.file_kernel_s "                 \
    "file_bytes=outside_mpi.file_bytes file_calls=outside_mpi.file_calls"

static const struct table {
    const char *name;
    const char *key;                       /* of the report's array of rows */
    json_t *(*make)(const json_t *report); /* makes the rows if there is no key */
    const char *columns;                   /* for pm_csv_cells */
} tables[] = {
    {"regions", "regions", NULL,
     "region=name ranks instances elapsed_s useful_s.mean useful_s.max mpi_s core_hours_lost"},
    {"ranks", "per_rank", NULL,
     "rank count host useful_s mpi_s io_s state call call_s threads cpus " OUTSIDE_MPI},
    {"nodes", "per_node", NULL,
     "host count first_rank ranks useful_s mpi_s cpus allowed_cpus " OUTSIDE_MPI},
    {"calls", "calls", NULL, "name kind count time_s mean_s max_s bytes wait_s operation_s"},
    {"sites", "sites", NULL,
     "call function file line module offset ranks count time_s mean_s max_s bytes"},
    {"sizes", "message_sizes", NULL, "kind min_bytes max_bytes count"},
    {"timeline", NULL, timeline_rows,
     "start_s end_s parallel load_balance communication computing"},
    {"peers", NULL, pm_report_links, "from to bytes messages"},
    {"resources", NULL, resource_rows, "resource total mean min max max_rank"},
    {"advice", "advice", NULL, "rule core_hours title evidence next_step link"},
};
enum { TABLES = sizeof tables / sizeof *tables };

/* The headings, if `row` is NULL. */
static void print_row(FILE *out, const struct table *table, const json_t *report, const json_t *row)
{
    bool regions = table == tables;

    pm_csv_cells(out,
                 regions ? "run_id status cluster=job.cluster job=job.id step=job.step "
                           "user=job.user executable nodes"
                         : "run_id",
                 row ? report : NULL);
    fputc(',', out);
    pm_csv_cells(out, table->columns, row);
    for (int i = 0; regions && i < PM_METRICS; i++) {
        const char *key = pm_metric_table[i].key;

        fputc(',', out);
        pm_csv_cells(out, pm_text_format("%s=efficiency.%s", key, key).text, row);
    }
    if (regions) {
        fputc(',', out);
        pm_csv_cells(out, OUTSIDE_MPI, row);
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
