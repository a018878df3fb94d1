#include "reporter/compare/compare.h"

#include <math.h>
#include <string.h>

#include "reporter/report/describe.h"
#include "reporter/report/report.h"

struct run {
    const json_t *report;
    json_t *regions; /* by name */
    int position;    /* as given */
    double threads, cores;
};

struct table {
    struct run runs[PM_COMPARE_RUNS_MAX]; /* by rising cores; the first is the reference */
    int count;
    bool weak;
};

static void add_run(struct table *table, const json_t *report)
{
    const json_t *regions = json_object_get(report, "regions");
    struct run run = {.report = report, .regions = json_object(), .position = table->count};
    int at = table->count++;

    run.threads = fmax(1, pm_json_number(pm_report_global(report), "openmp.threads"));
    run.cores = pm_json_number(report, "ranks") * run.threads;
    for (size_t i = 0; i < json_array_size(regions); i++) {
        json_t *region = json_array_get(regions, i);
        const char *name = i ? pm_json_text_or(region, "name", "") : "Global";

        if (!json_object_get(run.regions, name))
            json_object_set(run.regions, name, region);
    }
    for (; at && table->runs[at - 1].cores > run.cores; at--)
        table->runs[at] = table->runs[at - 1];
    table->runs[at] = run;
}

/* Summed over all threads. The ranks that a partial report lacks count like those that it has. */
static double useful_seconds(const struct run *run, const json_t *region)
{
    struct pm_metric_inputs inputs = pm_report_inputs(region);
    double covered = pm_report_covered(run->report);
    double entered = pm_json_number_or(region, "ranks", covered) / covered;
    double threads = isnan(inputs.thread_useful)
                         ? inputs.useful_mean
                         : inputs.thread_useful * pm_json_number_or(region, "openmp.threads", 1);

    return threads * entered * pm_json_number(run->report, "ranks");
}

/* Weak if, on a logarithmic scale, the useful time is nearer to growing with the cores than to
 * staying the same. */
static bool looks_weak(const struct table *table)
{
    const struct run *first = table->runs, *last = first + table->count - 1;
    double growth = useful_seconds(last, pm_report_global(last->report)) /
                    useful_seconds(first, pm_report_global(first->report));

    return last->cores > first->cores && growth > sqrt(last->cores / first->cores);
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

static json_t *cell_of(const struct table *table, const struct run *run, const char *name)
{
    const struct run *first = table->runs;
    const json_t *region = json_object_get(run->regions, name);
    const json_t *reference = json_object_get(first->regions, name);
    double work = table->weak ? run->cores / first->cores : 1;

    if (!region)
        return json_null();
    double useful = useful_seconds(run, region), elapsed = pm_json_number(region, "elapsed_s");
    double computation = ratio(work * useful_seconds(first, reference), useful);
    json_t *efficiency = json_pack(
        "{so}", "global", pm_json_real(pm_report_efficiency(region, PM_PARALLEL) * computation));

    for (int i = 0; i < PM_METRICS; i++)
        pm_json_set(efficiency, pm_metric_table[i].key,
                    pm_json_real(pm_report_efficiency(region, i)));
    pm_json_set(efficiency, "computation", pm_json_real(computation));
    return json_pack("{so so so so}", "elapsed_s", pm_json_real(elapsed), "speedup",
                     pm_json_real(ratio(work * pm_json_number(reference, "elapsed_s"), elapsed)),
                     "useful_s", pm_json_real(useful), "efficiency", efficiency);
}

/* The regions of the reference in its order, then those that only later runs have. */
static json_t *regions_of(const struct table *table, bool *cut)
{
    json_t *regions = json_array(), *seen = json_object(), *region;
    const char *name;

    for (int first = 0; first < table->count; first++)
        json_object_foreach(table->runs[first].regions, name, region)
        {
            if (json_object_get(seen, name))
                continue;
            if ((*cut = json_array_size(regions) == PM_COMPARE_REGIONS_MAX))
                break;
            json_t *cells = json_array();

            for (int i = 0; i < table->count; i++)
                json_array_append_new(cells, cell_of(table, &table->runs[i], name));
            json_object_set(seen, name, json_true());
            json_array_append_new(regions, json_pack("{ss so}", "name", name, "runs", cells));
        }
    json_decref(seen);
    return regions;
}

static json_t *row_of(const char *key, const char *label, const char *parent, int depth,
                      const char *explanation)
{
    return json_pack("{ss ss ss? si ss}", "key", key, "label", label, "parent", parent, "depth",
                     depth, "explanation", explanation);
}

static bool is_measured(const struct table *table, enum pm_metric metric)
{
    for (int i = 0; i < table->count; i++)
        if (!isnan(pm_report_efficiency(pm_report_global(table->runs[i].report), metric)))
            return true;
    return false;
}

/* Rows that would only repeat their parent are left out, and their children move up. */
static bool is_shown(const struct table *table, enum pm_metric metric)
{
    if (metric == PM_MPI_PARALLEL)
        return is_measured(table, PM_OPENMP_PARALLEL);
    if (pm_metric_table[metric].parent != PM_LOAD_BALANCE)
        return metric == PM_PARALLEL || is_measured(table, metric);
    for (int i = 0; i < table->count; i++)
        if (pm_json_number(table->runs[i].report, "nodes") > 1)
            return is_measured(table, metric);
    return false;
}

static json_t *metrics_of(const struct table *table)
{
    json_t *rows = json_pack("[o]", row_of("global", "Global efficiency", NULL, 0,
                                           "Parallel efficiency times computation scalability: "
                                           "what is left of a perfect speed-up."));
    int depth[PM_METRICS];

    for (int i = 0; i < PM_METRICS; i++) {
        const struct pm_metric_info *metric = &pm_metric_table[i];
        int parent = metric->parent;

        if (!is_shown(table, i))
            continue;
        while (parent >= 0 && !is_shown(table, parent))
            parent = pm_metric_table[parent].parent;
        depth[i] = parent < 0 ? 1 : depth[parent] + 1;
        json_array_append_new(rows, row_of(metric->key, metric->label,
                                           parent < 0 ? "global" : pm_metric_table[parent].key,
                                           depth[i], metric->explanation));
    }
    json_array_append_new(rows, row_of("computation", "Computation scalability", "global", 1,
                                       "The useful time that the reference would need for this "
                                       "much work, against what this run needed."));
    return rows;
}

static json_t *column_of(const struct run *run)
{
    const json_t *report = run->report;
    struct pm_phrase job = pm_describe_job(report, false);

    return json_pack("{ss si sO sO? sO sO sO? sO so sO so}", "name",
                     *job.text ? job.text : pm_json_text(report, "run_id"), "position",
                     run->position, "run_id", json_object_get(report, "run_id"), "executable",
                     json_object_get(report, "executable"), "status",
                     json_object_get(report, "status"), "job", json_object_get(report, "job"),
                     "started_unix_s", json_object_get(report, "started_unix_s"), "ranks",
                     json_object_get(report, "ranks"), "threads", pm_json_count(run->threads),
                     "nodes", json_object_get(report, "nodes"), "cores", pm_json_count(run->cores));
}

static json_t *notes_of(const struct table *table, bool guessed, bool cut)
{
    const struct run *first = table->runs;
    const char *program = pm_json_text_or(first->report, "executable", "");
    bool unfinished = false, mixed = false, bounded = false;
    json_t *notes = json_array();

    for (const struct run *run = first; run < first + table->count; run++) {
        unfinished |= !pm_json_text_is(run->report, "status", "complete");
        mixed |= strcmp(program, pm_json_text_or(run->report, "executable", "")) != 0;
        bounded |= pm_report_split(run->report) == PM_SPLIT_BOUND;
    }
    if (guessed && first[table->count - 1].cores > first->cores)
        json_array_append_new(
            notes, json_string(table->weak ? "Weak scaling is assumed, since the total useful time "
                                             "grows with the cores."
                                           : "Strong scaling is assumed, since the total useful "
                                             "time does not grow with the cores."));
    if (unfinished)
        json_array_append_new(notes, json_string("Not all runs are complete, so their times do not "
                                                 "cover the same work."));
    if (mixed)
        json_array_append_new(notes, json_string("The runs are not all of the same executable."));
    if (bounded)
        json_array_append_new(notes, json_string("In some runs, serialization is an upper bound "
                                                 "and transfer a lower bound."));
    if (cut)
        json_array_append_new(
            notes, json_sprintf("Only the first %d regions are compared.", PM_COMPARE_REGIONS_MAX));
    return notes;
}

json_t *pm_compare(const json_t *reports, const char *scaling, struct pm_error *error)
{
    bool guessed = !scaling || strcmp(scaling, "auto") == 0, cut = false;
    size_t count = json_array_size(reports);
    struct table table = {0};

    if (!guessed && strcmp(scaling, "strong") != 0 && strcmp(scaling, "weak") != 0) {
        pm_fail(error, "the scaling is strong, weak or auto, not \"%s\"", scaling);
        return NULL;
    }
    if (count < 1 || count > PM_COMPARE_RUNS_MAX) {
        pm_fail(error, "1 to %d runs can be compared, not %zu", PM_COMPARE_RUNS_MAX, count);
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        add_run(&table, json_array_get(reports, i));
    table.weak = guessed ? looks_weak(&table) : strcmp(scaling, "weak") == 0;

    const json_t *reference = table.runs[0].report;
    json_t *columns = json_array(), *regions = regions_of(&table, &cut);

    for (int i = 0; i < table.count; i++) {
        json_array_append_new(columns, column_of(&table.runs[i]));
        json_decref(table.runs[i].regions);
    }
    json_t *comparison = json_pack(
        "{si ss s{sf sf} so so so so}", "schema", 1, "scaling", table.weak ? "weak" : "strong",
        "bands", "good", pm_json_number_or(reference, "bands.good", PM_REPORT_GOOD), "fair",
        pm_json_number_or(reference, "bands.fair", PM_REPORT_FAIR), "notes",
        notes_of(&table, guessed, cut), "runs", columns, "metrics", metrics_of(&table), "regions",
        regions);

    if (!comparison)
        pm_fail(error, "out of memory");
    return comparison;
}
