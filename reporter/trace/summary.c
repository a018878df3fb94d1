#include "reporter/trace/summary.h"

#include <math.h>

#include "reporter/base/json.h"
#include "reporter/base/values.h"
#include "reporter/symbols/namer.h"
#include "reporter/trace/clocks.h"
#include "reporter/trace/progress.h"

enum { LATE_SENDERS = 32 };

static json_t *seconds(int64_t ns)
{
    return json_real((double)ns / 1e9);
}

static json_t *describe_site(const struct pm_archive *archive, struct pm_namer *namer,
                             uint32_t index, int rank)
{
    const struct pm_call_site *site = &archive->sites.at[index];
    json_t *row = json_pack("{ss so sI si}", "call", archive->names.at[site->name].text, "module",
                            pm_value_text(basename(site->module), PM_TRACE_TEXT), "offset",
                            (json_int_t)site->offset, "rank", rank);

    pm_namer_describe(namer, *site->module ? site->module : NULL, site->offset, row);
    return row;
}

static int by_time(const void *left, const void *right)
{
    const struct pm_late_sender *a = left, *b = right;
    return (a->ns < b->ns) - (a->ns > b->ns);
}

static void add_late_senders(json_t *trace, const struct pm_archive *archive,
                             const struct pm_map *pairs)
{
    struct pm_late_sender *sorted = PM_NEW(struct pm_late_sender, pairs->count);
    struct pm_namer *namer = pm_namer_create();
    json_t *rows = json_array();
    size_t count = 0;
    double total = 0;

    for (const struct pm_late_sender *late = NULL; (late = pm_map_next(pairs, late));) {
        sorted[count++] = *late;
        total += (double)late->ns / 1e9;
    }
    qsort(sorted, count, sizeof *sorted, by_time);
    for (size_t i = 0; i < count && i < LATE_SENDERS; i++) {
        const struct pm_late_sender *late = &sorted[i];
        json_t *row = describe_site(archive, namer, late->site, late->rank);
        json_object_set_new(row, "count", json_integer((json_int_t)late->count));
        json_object_set_new(row, "time_s", seconds(late->ns));
        json_object_set_new(row, "max_s", seconds(late->longest));
        json_object_set_new(row, "max_at_s", seconds(late->longest_at));
        json_object_set_new(row, "sender",
                            describe_site(archive, namer, late->sender_site, late->sender_rank));
        json_array_append_new(rows, row);
    }
    json_object_set_new(trace, "late_sender_s", json_real(total));
    json_object_set_new(trace, "late_senders", rows);
    pm_namer_destroy(namer);
    free(sorted);
}

static json_t *describe_replay(const struct pm_findings *findings, bool truncated)
{
    const char *doubt = NULL;

    if (truncated)
        doubt = "the trace does not cover the whole run";
    else if (findings->unknown)
        doubt = "ranks also wait in calls that the trace cannot follow";
    else if (findings->unmatched)
        doubt = "some messages or collectives have no other side in the trace";
    else if (findings->threads_communicate)
        doubt = "threads besides the initializing one communicate";
    return json_pack("{so sb ss?}", "ideal_s", truncated ? json_null() : seconds(findings->ideal),
                     "exact", !doubt, "reason", doubt);
}

static json_t *describe_clock(const struct pm_archive *archive, const struct pm_findings *findings)
{
    const char *method = archive->clocks_compared ? "barriers" : "messages";

    return json_pack("{ss so sI}", "method", archive->nodes.count > 1 ? method : "one node",
                     "error_s",
                     archive->clock_error < 0 ? json_null() : seconds(archive->clock_error),
                     "moved", (json_int_t)findings->moved);
}

/* A run on several nodes is replayed twice: first to align their clocks. */
static struct pm_findings replay(struct pm_archive *archive)
{
    struct pm_findings findings;

    pm_clocks_start(archive);
    if (archive->nodes.count > 1) {
        struct pm_map precedences = PM_PRECEDENCES;
        pm_progress_step("aligning clocks", archive->bytes);
        findings = pm_replay(archive, (struct pm_listener){.precedences = &precedences});
        pm_map_clear(&findings.late);
        pm_clocks_correct(archive, &precedences);
    }
    pm_progress_step("replaying", archive->bytes);
    findings = pm_replay(archive, (struct pm_listener){0});
    pm_progress_step(NULL, 0);
    archive->duration = findings.duration;
    archive->events = findings.events;
    archive->records = findings.records;
    return findings;
}

json_t *pm_trace_summary(struct pm_archive *archive, const char *directory)
{
    struct pm_findings findings = replay(archive);
    struct pm_error reason;
    bool truncated = pm_archive_is_truncated(archive, &reason);
    char *path = pm_clean_text(directory);
    json_t *trace = pm_must(json_pack(
        "{ss ss ss ss? s[] s[] so so sI sI so so}", "directory", path, "run", archive->run,
        "status", truncated ? "truncated" : "complete", "reason", truncated ? reason.text : NULL,
        "files", "omitted", "duration_s", seconds(archive->duration), "calls",
        pm_json_count(fmin((double)findings.calls, 1e18)), "messages",
        (json_int_t)findings.messages, "unmatched", (json_int_t)findings.unmatched, "clock",
        describe_clock(archive, &findings), "replay", describe_replay(&findings, truncated)));

    add_late_senders(trace, archive, &findings.late);
    pm_map_clear(&findings.late);
    free(path);
    return trace;
}
