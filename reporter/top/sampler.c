#include "reporter/top/sampler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/model/calls.h"
#include "lib/model/merge.h"
#include "reporter/base/json.h"
#include "reporter/base/values.h"
#include "reporter/delivery/node/live.h"
#include "reporter/delivery/node/pages.h"
#include "reporter/report/outside.h"
#include "reporter/report/render.h"

enum { ROWS = 1 + PM_REGIONS }; /* "Global" first */

/* A rank as the previous sample found it. */
struct memory {
    struct memory *next;
    uint64_t launch, now;
    int32_t pid;
    int64_t totals[ROWS][PM_TOTALS];
};

struct pm_sampler {
    const char *page_dir, *job;
    int components;
    struct memory *before, *after; /* lists; a sample moves each rank that it finds to the second */
    struct memory **last;          /* the end of `after` */

    /* Of the run at hand. */
    double interval; /* in ticks */
    struct pm_summary_regions overall, recent;
    struct pm_region_sum whole_overall, whole_recent;
};

struct pm_sampler *pm_sampler_create(const char *page_dir, const char *job, int components)
{
    struct pm_sampler *sampler = calloc(1, sizeof *sampler);
    const char *chosen = getenv("POPMETER_PAGE_DIR");

    if (sampler) {
        sampler->page_dir = chosen && *chosen ? chosen : page_dir;
        sampler->job = job;
        sampler->components = components;
    }
    return sampler;
}

static void forget(struct memory *list)
{
    for (struct memory *next; list; list = next) {
        next = list->next;
        free(list);
    }
}

void pm_sampler_destroy(struct pm_sampler *sampler)
{
    if (sampler)
        forget(sampler->before);
    free(sampler);
}

/* Ranks come in the same order each time, so the search ends at once. One that is new starts from
 * zero. NULL if memory ran out. */
static struct memory *recall(struct pm_sampler *sampler, const struct pm_page *page)
{
    struct memory **place = &sampler->before, *memory;

    while (*place && ((*place)->pid != page->pid || (*place)->launch != page->run.launch))
        place = &(*place)->next;
    if ((memory = *place))
        *place = memory->next;
    else if (!(memory = calloc(1, sizeof *memory)))
        return NULL;
    memory->pid = page->pid;
    memory->launch = page->run.launch;
    memory->next = NULL;
    *sampler->last = memory;
    sampler->last = &memory->next;
    return memory;
}

/* What has been added to `before`, which becomes `totals`, times `stretch`. */
static struct pm_region_sum since(const struct pm_page *page, const int64_t totals[PM_TOTALS],
                                  int64_t before[PM_TOTALS], double stretch)
{
    bool was_reset = totals[PM_TOTAL_ELAPSED] < before[PM_TOTAL_ELAPSED];
    int64_t added[PM_TOTALS];

    for (int i = 0; i < PM_TOTALS; i++) {
        added[i] = was_reset ? totals[i] : totals[i] > before[i] ? totals[i] - before[i] : 0;
        added[i] = fmin((double)added[i] * stretch, 0x1p62);
        before[i] = totals[i];
    }
    return pm_region_sum_of(page, added);
}

static void add_named(struct pm_summary_regions *regions, const struct pm_region_sum *sum,
                      const struct pm_region *region, uint32_t order)
{
    struct pm_named_region named = pm_named_region_of(region->name, order, sum);

    pm_merge_named_region(regions, &named, order);
}

static void add_regions(struct pm_sampler *sampler, const struct pm_page *page,
                        const int64_t totals[PM_TOTALS], struct memory *memory, double stretch)
{
    for (uint32_t i = 0; i < page->region_count && i < PM_REGIONS; i++) {
        struct pm_region_state state;

        pm_page_region(&page->regions[i], totals, &state);
        struct pm_region_sum overall = pm_region_sum_of(page, state.totals);
        struct pm_region_sum recent = since(page, state.totals, memory->totals[1 + i], stretch);

        overall.instances = state.instances;
        overall.flags = state.flags | (state.depth ? PM_REGION_OPEN : 0);
        if (state.instances || state.depth)
            add_named(&sampler->overall, &overall, &page->regions[i], i);
        if (recent.elapsed_max > 0)
            add_named(&sampler->recent, &recent, &page->regions[i], i);
    }
}

/* Moves the rank's clock on. Ranks are read one after the other, so their intervals differ a
 * little, which would pass for imbalance; the result stretches this one to the run's first. */
static double advance(struct pm_sampler *sampler, struct memory *memory, bool alive, uint64_t now)
{
    double interval = memory->now && now > memory->now && alive ? (double)(now - memory->now) : 0;

    /* The clock of a dead rank stops where it was last seen, even if nobody has stamped its end. */
    if (alive || !memory->now)
        memory->now = now;
    if (sampler->interval == 0)
        sampler->interval = interval;
    return interval > 0 ? sampler->interval / interval : 1;
}

/* Adds the rank to the sampler's sums, and returns its row. */
static json_t *sample_rank(struct pm_sampler *sampler, const struct pm_run *run, int index)
{
    const struct pm_page *page = run->set.pages[index];
    struct memory *memory = recall(sampler, page);
    bool finished = page->phase == PM_FINISHED, alive = run->set.alive[index];
    int64_t totals[PM_TOTALS];
    struct pm_activity activity;

    if (!memory)
        return NULL;
    double stretch = advance(sampler, memory, alive, pm_run_now(run));
    pm_run_cut_suspensions(run, index, memory->now);
    pm_page_totals(page, memory->now, totals);
    pm_live_activity(page, alive, memory->now, &activity);
    pm_activity_totals(&activity, totals);

    struct pm_position position = pm_page_position(page, memory->now);
    struct pm_region_sum overall = pm_region_sum_of(page, totals);
    struct pm_region_sum recent = since(page, totals, memory->totals[0], stretch);
    bool in_call = !finished && position.call >= 0;

    pm_merge_region(&sampler->whole_overall, &overall);
    pm_merge_region(&sampler->whole_recent, &recent);
    add_regions(sampler, page, totals, memory, stretch);
    json_t *row = json_pack(
        "{si so si ss ss? so sb so so so}", "rank", page->rank, "host", PM_VALUE_TEXT(page->host),
        "pid", page->pid, "state",
        finished ? "finished"
        : alive  ? "running"
                 : "ended",
        "call", in_call ? pm_call_name(position.call) : NULL, "call_s",
        pm_value_seconds(in_call ? (double)position.ticks * page->ns_per_tick * 1e-9 : NAN),
        "polling", in_call && position.polling, "useful_s", pm_value_seconds(overall.useful.sum),
        "mpi_s", pm_value_seconds(overall.mpi), "interval_useful",
        pm_json_real(recent.elapsed_max > 0 ? recent.useful.sum / recent.elapsed_max : 0));
    pm_outside_set(row, &overall.outside, 1);
    pm_json_set(row, "interval",
                json_pack("{so so}", "elapsed_s", pm_value_seconds(recent.elapsed_max), "useful_s",
                          pm_value_seconds(recent.useful.sum)));
    pm_outside_set(json_object_get(row, "interval"), &recent.outside, 1);
    return row;
}

static json_t *render_regions(struct pm_region_sum *whole, struct pm_summary_regions *named)
{
    for (uint32_t i = 0; i <= named->count; i++) {
        struct pm_region_sum *sum = i ? &named->region[i - 1].sum : whole;
        sum->node_max = sum->useful.sum / sum->useful.ranks;
    }
    return pm_render_regions(whole, named, NAN);
}

static json_t *sample_run(struct pm_sampler *sampler, const struct pm_run *run)
{
    json_t *ranks = json_array();

    sampler->interval = 0;
    sampler->whole_overall = sampler->whole_recent = (struct pm_region_sum){0};
    memset(&sampler->overall, 0, sizeof sampler->overall);
    memset(&sampler->recent, 0, sizeof sampler->recent);
    for (int i = 0; i < run->set.count; i++)
        if (pm_page_is_measured(run->set.pages[i]))
            json_array_append_new(ranks, sample_rank(sampler, run, i));
    return json_pack("{so so so so si so s{so} so}", "run_id", json_sprintf("%016lx", run->id),
                     "executable", PM_VALUE_TEXT(run->info.executable), "started_unix_s",
                     pm_value_seconds((double)run->info.started_ns * 1e-9), "job",
                     pm_render_job(&run->info), "ranks", run->info.world_size, "regions",
                     render_regions(&sampler->whole_overall, &sampler->overall), "interval",
                     "regions", render_regions(&sampler->whole_recent, &sampler->recent),
                     "per_rank", ranks);
}

static bool is_wanted(const struct pm_sampler *sampler, const struct pm_run *run)
{
    char *step;

    /* The dead on one node of a job matter while those on the others wait for them. */
    if (!sampler->job)
        return run->alive;
    long component = strtol(run->info.job, NULL, 10) - strtol(sampler->job, &step, 10);
    return component >= 0 && component < sampler->components &&
           (!*step || strcmp(step + 1, run->info.step) == 0);
}

json_t *pm_sampler_take(struct pm_sampler *sampler)
{
    struct pm_run *runs = pm_runs_list(sampler->page_dir);
    json_t *parts = json_array();

    sampler->after = NULL;
    sampler->last = &sampler->after;
    for (const struct pm_run *run = runs; run; run = run->next)
        if (run->measured && is_wanted(sampler, run))
            json_array_append_new(parts, sample_run(sampler, run));
    pm_runs_free(runs);
    forget(sampler->before);
    sampler->before = sampler->after;
    return parts;
}
