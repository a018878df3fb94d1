#include "reporter/analysis/compare.h"

#include <math.h>
#include <string.h>

#include "reporter/analysis/rating.h"
#include "reporter/report/describe.h"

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
    struct pm_bands bands; /* of the reference */
    json_t *metrics;       /* the rows of the table */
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

/* Guesses the kind of scaling. Total useful time grows like the cores if it is weak, and stays the
 * same if it is strong; the square root lies midway on a logarithmic scale. */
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
    json_t *bands = json_object(), *value;
    const char *key;

    for (int i = 0; i < PM_METRICS; i++)
        pm_json_set(efficiency, pm_metric_table[i].key,
                    pm_json_real(pm_report_efficiency(region, i)));
    pm_json_set(efficiency, "computation", pm_json_real(computation));
    json_object_foreach(efficiency, key, value)
        json_object_set_new(bands, key,
                            json_pack("s?", pm_band(table->bands, pm_json_number(efficiency, key),
                                                    pm_report_covers_all(run->report))));
    return json_pack("{so so so so so}", "elapsed_s", pm_json_real(elapsed), "speedup",
                     pm_json_real(ratio(work * pm_json_number(reference, "elapsed_s"), elapsed)),
                     "useful_s", pm_json_real(useful), "efficiency", efficiency, "bands", bands);
}

/* A region's cell for each run, and the keys of the rows to show: the first, and those measured. */
static json_t *region_of(const struct table *table, const char *name)
{
    json_t *cells = json_array(), *shown = json_array();

    for (int i = 0; i < table->count; i++)
        json_array_append_new(cells, cell_of(table, &table->runs[i], name));
    for (size_t row = 0; row < json_array_size(table->metrics); row++) {
        const char *key = pm_json_text(json_array_get(table->metrics, row), "key");
        bool show = row == 0;

        for (int i = 0; i < table->count; i++)
            show |= !isnan(
                pm_json_number(json_object_get(json_array_get(cells, i), "efficiency"), key));
        if (show)
            json_array_append_new(shown, json_string(key));
    }
    return json_pack("{ss so so}", "name", name, "runs", cells, "shown", shown);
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
            json_object_set(seen, name, json_true());
            json_array_append_new(regions, region_of(table, name));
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

/* The tree of an imagined run that has the most nodes and every metric that some run has. */
static struct pm_tree joint_tree(const struct table *table)
{
    json_t *report = json_object(), *efficiency = json_object();
    json_t *region = json_pack("{so}", "efficiency", efficiency);

    for (const struct run *run = table->runs; run < table->runs + table->count; run++) {
        if (pm_json_number(run->report, "nodes") > pm_json_number_or(report, "nodes", 0))
            json_object_set(report, "nodes", json_object_get(run->report, "nodes"));
        for (int i = 0; region && i < PM_METRICS; i++)
            if (!isnan(pm_report_efficiency(pm_report_global(run->report), i)))
                json_object_set_new(efficiency, pm_metric_table[i].key, json_real(1));
    }
    struct pm_tree tree = pm_tree_of(report, region, false);

    json_decref(report);
    json_decref(region);
    return tree;
}

static json_t *metrics_of(const struct table *table)
{
    json_t *rows = json_pack("[o]", row_of("global", "Global efficiency", NULL, 0,
                                           "Parallel efficiency times computation scalability: "
                                           "what is left of a perfect speed-up."));
    struct pm_tree tree = joint_tree(table);

    for (const struct pm_tree_row *row = tree.rows; row < tree.rows + tree.count; row++)
        json_array_append_new(rows, row_of(row->metric->key, row->metric->label,
                                           row->parent ? row->parent->key : "global",
                                           row->depth + 1, row->metric->explanation));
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
    table.bands = pm_bands_of(table.runs[0].report, NULL);
    table.metrics = metrics_of(&table);

    json_t *columns = json_array(), *regions = regions_of(&table, &cut);

    for (int i = 0; i < table.count; i++) {
        json_array_append_new(columns, column_of(&table.runs[i]));
        json_decref(table.runs[i].regions);
    }
    json_t *comparison =
        json_pack("{si ss so so so so so}", "schema", 1, "scaling", table.weak ? "weak" : "strong",
                  "bands", pm_bands_json(table.bands), "notes", notes_of(&table, guessed, cut),
                  "runs", columns, "metrics", table.metrics, "regions", regions);

    if (!comparison)
        pm_fail(error, "out of memory");
    return comparison;
}
