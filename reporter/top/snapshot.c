#include "reporter/top/snapshot.h"

#include <math.h>
#include <stdlib.h>

#include "lib/model/clock.h"
#include "reporter/report/read.h"
#include "reporter/report/render.h"
#include "reporter/report/report.h"

/* Shorter waits of all ranks at once are common in healthy runs. */
static const double STALL_SECONDS = 2;

static int whole_run_then_longest(const void *a, const void *b)
{
    int global = pm_json_text_is(*(json_t *const *)b, "name", "Global") -
                 pm_json_text_is(*(json_t *const *)a, "name", "Global");

    return global ? global : pm_json_compare_down(a, b, "elapsed_s", "name");
}

/* Merges the regions that each of the `parts` has at `path`. */
static json_t *merged_regions(const json_t *parts, const char *path)
{
    struct pm_summary_regions *named = calloc(1, sizeof *named);
    struct pm_region_sum global = {0};

    if (!named)
        return NULL;
    for (size_t i = 0; i < json_array_size(parts); i++)
        pm_read_regions(pm_json_get(json_array_get(parts, i), path), INT32_MAX, &global, named);
    json_t *regions = pm_render_regions(&global, named, NAN);
    pm_json_sort(regions, whole_run_then_longest);
    free(named);
    return regions;
}

static json_t *regions_with_intervals(const json_t *parts)
{
    json_t *regions = merged_regions(parts, "regions"),
           *recent = merged_regions(parts, "interval.regions");
    json_t *by_name = json_object(), *region;
    size_t index;

    json_array_foreach(recent, index, region) json_object_set_new(
        by_name, pm_json_text_or(region, "name", ""),
        json_pack("{sO? sO?}", "elapsed_s", json_object_get(region, "elapsed_s"), "efficiency",
                  json_object_get(region, "efficiency")));
    json_array_foreach(regions, index, region)
    {
        json_t *interval = json_object_get(by_name, pm_json_text_or(region, "name", ""));

        json_object_set(region, "interval", interval ? interval : json_null());
    }
    json_decref(by_name);
    json_decref(recent);
    return regions;
}

/* For how long every rank that still runs has been waiting in MPI, or NAN. */
static double stalled_seconds(const json_t *ranks)
{
    double shortest = NAN;
    const json_t *row;
    size_t index;

    json_array_foreach(ranks, index, row)
    {
        if (!pm_json_text_is(row, "state", "running"))
            continue;
        /* A rank that polls between pieces of real work is not waiting. */
        if (!pm_json_text(row, "call") ||
            (pm_json_is_true(row, "polling") && pm_json_number(row, "interval_useful") > 0.5))
            return NAN;
        shortest = fmin(shortest, pm_json_number(row, "call_s"));
    }
    return shortest >= STALL_SECONDS ? shortest : NAN;
}

static int by_rank(const void *a, const void *b)
{
    return pm_json_compare_down(b, a, "rank", "host");
}

static int by_start(const void *a, const void *b)
{
    return pm_json_compare_down(b, a, "started_unix_s", "run_id");
}

static json_t *join_run(const json_t *parts)
{
    json_t *run = json_copy(json_array_get(parts, 0)), *ranks = json_array(), *part;
    size_t index;

    json_array_foreach(parts, index, part)
        json_array_extend(ranks, json_object_get(part, "per_rank"));
    pm_json_sort(ranks, by_rank);
    json_object_del(run, "interval");
    pm_json_set(run, "nodes", pm_json_count(json_array_size(parts)));
    pm_json_set(run, "coverage", json_pack("{so}", "ranks", pm_json_count(json_array_size(ranks))));
    pm_json_set(run, "stalled_s", pm_json_real(stalled_seconds(ranks)));
    pm_json_set(run, "regions", regions_with_intervals(parts));
    pm_json_set(run, "per_rank", ranks);
    return run;
}

static bool has_running_rank(const json_t *run)
{
    const json_t *ranks = json_object_get(run, "per_rank");

    for (size_t i = 0; i < json_array_size(ranks); i++)
        if (pm_json_text_is(json_array_get(ranks, i), "state", "running"))
            return true;
    return false;
}

static json_t *gpus_of(const json_t *parts)
{
    json_t *gpus = json_array();

    for (size_t i = 0; i < json_array_size(parts); i++)
        json_array_extend(gpus, json_object_get(json_array_get(parts, i), "gpus"));
    return gpus;
}

json_t *pm_snapshot_create(const json_t *parts)
{
    json_t *groups = pm_json_group(parts, "run_id"), *runs = json_array(), *group;
    const char *id;

    json_object_del(groups, ""); /* the parts of the GPUs */
    json_object_foreach(groups, id, group)
    {
        json_t *run = join_run(group);

        if (has_running_rank(run))
            json_array_append(runs, run);
        json_decref(run);
    }
    json_decref(groups);
    pm_json_sort(runs, by_start);
    return json_pack("{si sf so so}", "schema", 1, "written_unix_s",
                     (double)pm_clock_ns(CLOCK_REALTIME) * 1e-9, "runs", runs, "gpus",
                     gpus_of(parts));
}
