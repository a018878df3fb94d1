/* A new report: the figures, and what only the run's own node can tell, such as names. */
#include "config.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/model/calls.h"
#include "lib/model/clock.h"
#include "lib/model/hash.h"
#include "reporter/base/values.h"
#include "reporter/report/render.h"
#include "reporter/report/report.h"

/* Debug information can be huge. The sites with the most time come first, and the rest can do
 * without names. */
static const int64_t NAMING_NS = INT64_C(4000000000);

json_t *pm_render_job(const struct pm_run_info *run)
{
    const struct passwd *user = getpwuid(geteuid());
    char restart[sizeof run->restart + 1] = "";

    memcpy(restart, run->restart, sizeof run->restart);
    return json_pack("{so so so so so so so so sn sn sn}", "cluster", PM_VALUE_TEXT(run->cluster),
                     "id", PM_VALUE_TEXT(run->job), "step", PM_VALUE_TEXT(run->step), "restart",
                     *run->job ? pm_value_count(strtoul(restart, NULL, 10)) : json_null(), "user",
                     pm_value_text(user ? user->pw_name : "", 64), "name",
                     PM_VALUE_TEXT(run->job_name), "account", PM_VALUE_TEXT(run->account),
                     "partition", PM_VALUE_TEXT(run->partition), "array_id", "array_task", "cores");
}

static json_t *render_ranges(const struct pm_summary *summary)
{
    int world = summary->totals.run.world_size;

    if (summary->totals.global.useful.ranks == world)
        return json_pack("[[ii]]", 0, world - 1);
    if (world > PM_RANK_ROWS)
        return json_null();
    json_t *ranges = json_array();
    for (int rank = 0; rank < world; rank++) {
        int from = rank;
        while (rank < world && summary->rows[rank].useful.ranks)
            rank++;
        if (rank > from)
            json_array_append_new(ranges, json_pack("[ii]", from, rank - 1));
    }
    return ranges;
}

static json_t *render_coverage(const struct pm_summary *summary)
{
    const struct pm_summary_totals *totals = &summary->totals;
    int covered = totals->global.useful.ranks, world = totals->run.world_size;
    bool part = totals->nodes == 1 && covered < world && totals->run.local_tasks < world;

    return json_pack("{si so si so}", "ranks", covered, "ranges", render_ranges(summary),
                     "finished", totals->finished, "part",
                     part ? PM_VALUE_TEXT(totals->lowest_host) : json_null());
}

static int by_time_and_offset(const void *a, const void *b)
{
    return pm_json_compare_down(a, b, "time_s", "offset");
}

void pm_render_sort_sites(json_t *rows)
{
    pm_json_sort(rows, by_time_and_offset);
}

static const char *module_path(const struct pm_summary_sites *sites, uint64_t hash)
{
    for (uint32_t i = 0; i < sites->modules; i++)
        if (pm_hash_text(0, sites->module[i], PM_PATH - 1) == hash)
            return sites->module[i];
    return NULL;
}

static json_t *render_sites(const struct pm_summary_sites *sites, struct pm_namer *namer)
{
    int64_t deadline = pm_clock_ns(CLOCK_MONOTONIC) + NAMING_NS;
    json_t *rows = json_array();

    for (uint32_t i = 0; i < sites->sites; i++) {
        const struct pm_site_sum *site = &sites->site[i];
        const char *path = module_path(sites, site->module);
        json_t *row = json_pack("{ss so so so si}", "call", pm_call_name((int)site->call), "module",
                                pm_value_text(path ? basename(path) : "", PM_PATH), "offset",
                                pm_value_count(site->offset), "ranks", pm_value_count(site->ranks),
                                "index", (int)i);
        if (site->standing)
            json_object_set_new(row, "standing", pm_value_count(site->standing));
        json_array_append_new(rows, pm_render_call_sum(row, &site->sum));
    }
    pm_render_sort_sites(rows);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        const struct pm_site_sum *site = &sites->site[(int)pm_json_number(row, "index")];
        json_object_del(row, "index");
        pm_namer_describe(pm_clock_ns(CLOCK_MONOTONIC) < deadline ? namer : NULL,
                          module_path(sites, site->module), site->offset, row);
    }
    return rows;
}

static const char *why_no_counters(int cause)
{
    switch (cause) {
    case ECANCELED:
        return "POPMETER_COUNTERS is off";
    case EACCES:
    case EPERM:
        return "perf_event_open is not allowed here (see kernel.perf_event_paranoid)";
    case ENOENT:
    case ENODEV:
    case ENOSYS:
    case EOPNOTSUPP:
        return "this machine offers no hardware counters";
    default:
        return cause ? strerror(cause) : "the counters had not been read yet";
    }
}

static json_t *render_counters(const struct pm_summary_totals *totals)
{
    bool counted = totals->resources[PM_CYCLES].ranks > 0;

    return json_pack("{ss? ss ss?}", "scope", counted ? "whole_run" : NULL, "events",
                     totals->run.software_counters ? "software" : "hardware", "reason",
                     counted ? NULL : why_no_counters(totals->run.counters_errno));
}

json_t *pm_render_report(const struct pm_summary *summary, uint64_t run_id, struct pm_namer *namer)
{
    const struct pm_summary_totals *totals = &summary->totals;
    const struct pm_run_info *run = &totals->run;
    bool complete = totals->finished == run->world_size;
    const char *status = complete ? "complete" : totals->running ? "running" : "partial";
    json_t *report = json_pack(
        "{si ss so ss so so so so si si so so sb so so}", "schema", PM_REPORT_SCHEMA, "version",
        PACKAGE_VERSION, "run_id", json_sprintf("%016lx", run_id), "status", status,
        "started_unix_s", pm_value_seconds((double)run->started_ns * 1e-9), "written_unix_s",
        pm_value_seconds((double)pm_clock_ns(CLOCK_REALTIME) * 1e-9), "executable",
        PM_VALUE_TEXT(run->executable), "mpi", PM_VALUE_TEXT(run->mpi), "ranks", run->world_size,
        "nodes", totals->nodes, "launcher", PM_VALUE_TEXT(run->launcher), "launcher_tasks",
        run->launcher_tasks > 0 ? json_integer(run->launcher_tasks) : json_null(), "spawned",
        !!run->spawned, "job", pm_render_job(run), "coverage", render_coverage(summary));

    pm_render_figures(report, summary);
    pm_json_set(report, "sites", render_sites(&summary->sites, namer));
    pm_json_set(report, "resources.counters", render_counters(totals));
    pm_json_set(report, "monitor.clock",
                json_string(run->clock == PM_CLOCK_COUNTER ? "cycle counter" : "clock_gettime"));
    return report;
}
