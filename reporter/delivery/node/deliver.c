#include "reporter/delivery/node/deliver.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/model/choice.h"
#include "reporter/analysis/analysis.h"
#include "reporter/base/config.h"
#include "reporter/base/file.h"
#include "reporter/delivery/gather/publish.h"
#include "reporter/delivery/job/facts.h"
#include "reporter/delivery/node/exchange.h"
#include "reporter/profile/profile.h"
#include "reporter/report/report.h"
#include "reporter/trace/trace.h"

/* One delivery while it goes on. */
struct node {
    const struct pm_run *run;
    const struct pm_delivery *delivery;
    struct pm_config *config; /* NULL if it has a mistake */
    struct pm_error config_error;
    struct pm_summary *summary; /* this node's, or the merge of all once it leads */
    int gatherer;               /* or -1 */
    int status;
};

static bool is_under_popmeter_run(const struct node *node)
{
    return pm_supervisor_is(node->run->info.supervisor, PM_SUPERVISOR_RUN);
}

/* The gatherer shows the report under `popmeter run`, which numbers the files of its runs, and for
 * a killed run, which has no stderr here. */
static bool shows_through_gatherer(const struct node *node)
{
    return is_under_popmeter_run(node) || !node->delivery->has_stderr;
}

static void attach_trace(json_t *report, const struct node *node, bool whole)
{
    const struct pm_run_info *info = &node->run->info;

    if (!*info->trace || pm_json_text_is(report, "status", "running"))
        return;
    /* Other nodes may not be done, and `popmeter run` can convert without holding a rank up. */
    bool later = !whole ||
                 (is_under_popmeter_run(node) && node->gatherer >= 0 && !*node->delivery->handover);
    pm_trace_attach(report, info->trace, info->launch, later ? 0 : node->delivery->trace_seconds);
}

static json_t *make_report(const struct node *node, bool whole)
{
    const struct pm_run *run = node->run;
    struct pm_namer *namer = pm_namer_create();
    json_t *report = pm_run_render(run, node->summary, namer);

    pm_namer_destroy(namer);
    if (!report)
        return NULL;
    pm_profile_attach(report, run->path);
    attach_trace(report, node, whole);
    pm_topology_attach(report);
    pm_topology_attach_ranks(report, run->set.pages, run->set.count);
    pm_facts_set_cores(report, run->info.job_dir);
    pm_report_conclude(report, node->config);
    return report;
}

static bool is_long_enough(const struct node *node, const json_t *report)
{
    const char *setting = node->run->info.min_seconds;
    double least = *setting       ? strtod(setting, NULL)
                   : node->config ? node->config->monitor.min_seconds
                                  : 0;

    return !(pm_json_number(pm_report_global(report), "elapsed_s") < least);
}

/* Writes the report into the plugin's hand-over folder. True if nothing more need be handed over:
 * it was written, or the run is too short to keep. */
static bool hand_over(struct node *node, const json_t *report)
{
    const char *folder = node->delivery->handover;
    char path[PATH_MAX];
    struct pm_error error;

    if (!report || !*folder)
        return false;
    if (!is_long_enough(node, report))
        return true;
    char *text = pm_report_dump(report);
    snprintf(path, sizeof path, "%s/%016lx.json", folder, node->run->id);
    node->status = text ? pm_file_replace(path, text, strlen(text), 0600, &error)
                        : pm_fail(&error, "out of memory");
    if (node->status < 0)
        pm_warn("%s", error.text);
    free(text);
    return node->status == 0;
}

static void hand_over_part(struct node *node)
{
    json_t *part = *node->delivery->handover ? make_report(node, false) : NULL;

    hand_over(node, part);
    json_decref(part);
}

/* Without `popmeter run` nothing numbers the files, so a spawned world adds its run id to the name,
 * to spare its parent's file. */
static void write_here(const json_t *report, const char *path, bool spawned)
{
    char *tagged = spawned && !pm_output_is_stream(path)
                       ? pm_output_tagged(path, pm_json_text_or(report, "run_id", ""))
                       : NULL;

    pm_output_write(report, tagged ? tagged : path);
    free(tagged);
}

/* Adds the run to its job's box. Returns whether that takes the place of the run's own `box`. */
static bool is_summed_up(const struct node *node, const json_t *report, bool box)
{
    const struct pm_run_info *info = &node->run->info;
    double elapsed = pm_json_number(pm_report_global(report), "elapsed_s");
    /* The user has asked for these. */
    bool can_spare = box && !*info->trace && !json_is_object(json_object_get(report, "profile"));

    /* A run that the portal does not get is left out here too. */
    if (!pm_supervisor_is(info->supervisor, PM_SUPERVISOR_JOB) || !is_long_enough(node, report) ||
        (node->config && elapsed < node->config->monitor.min_seconds))
        return false;
    int own = node->gatherer < 0 ? pm_exchange_open_briefly(info->supervisor, info->job_dir) : -1;
    int gatherer = node->gatherer < 0 ? own : node->gatherer;
    bool summed = gatherer >= 0 && pm_exchange_digest(gatherer, report, can_spare);

    if (own >= 0)
        close(own);
    return summed;
}

/* Prints the box and writes the file, here or through the gatherer. One run can make several
 * reports: when a launcher starts size-1 worlds by mistake, or when the nodes were not gathered.
 * Only the primary one is shown then. */
static void show(const struct node *node, const json_t *report, bool is_primary, bool handed_over)
{
    const struct pm_run_info *info = &node->run->info;
    bool per_process = strstr(info->output, "%p"), spawned = info->spawned && !per_process;
    bool box = is_primary && is_long_enough(node, report) &&
               pm_switch_is_on(info->box, !node->config || node->config->monitor.box);
    box &= !is_summed_up(node, report, box);
    char *path = *info->output && (is_primary || per_process)
                     ? pm_run_expand_path(info->output, node->run)
                     : NULL;
    bool remote = node->gatherer >= 0 && shows_through_gatherer(node);
    bool remote_file = remote && is_under_popmeter_run(node);
    uint32_t flags =
        (box ? PM_PRINT_BOX : 0) | (handed_over ? PM_HANDED_OVER : 0) | (spawned ? PM_SPAWNED : 0);

    if (!node->config && is_primary && node->delivery->has_stderr)
        pm_warn("%s; going on without it", node->config_error.text);
    if (path && !remote_file)
        write_here(report, path, spawned);
    char *text = remote ? pm_report_dump(report) : NULL;
    bool taken = text && pm_exchange_report(node->gatherer, node->run, flags, path, text);
    if (path && remote_file && !taken)
        write_here(report, path, spawned);
    if (box && !taken && node->delivery->has_stderr)
        pm_output_box(report);
    if (node->gatherer >= 0 && !remote)
        pm_exchange_report(node->gatherer, node->run, flags, NULL, NULL);
    free(text);
    free(path);
}

static void deliver_whole(struct node *node)
{
    const struct pm_run_info *info = &node->run->info;
    json_t *report = make_report(node, true);

    if (report)
        show(node, report, info->world_size > 1 || info->launcher_rank == 0,
             hand_over(node, report));
    json_decref(report);
}

static void close_gatherer(struct node *node)
{
    if (node->gatherer >= 0)
        close(node->gatherer);
    node->gatherer = -1;
}

/* Reports this node alone. `cause` says why the gathering failed; NULL if there is no gatherer. */
static void deliver_part(struct node *node, const char *cause)
{
    const struct pm_run *run = node->run;
    bool is_primary = run->info.local_tasks == 0 || run->set.pages[0]->rank == 0;

    close_gatherer(node);
    json_t *part = make_report(node, false);
    if (cause && is_primary)
        pm_warn("this report covers one node, because %s", cause);
    hand_over(node, part);
    if (part)
        show(node, part, is_primary, false);
    json_decref(part);
}

/* Makes the report from the merge that the gatherer has sent. While a node is missing, each node
 * also hands over its own part, for the portal to merge. */
static int lead(struct node *node, const struct pm_message *merge, struct pm_error *error)
{
    uint32_t flags = merge->header.flags;
    struct pm_summary *merged = malloc(sizeof *merged);

    if (!(flags & PM_ALL_NODES))
        hand_over_part(node);
    if (!merged || pm_exchange_take_lead(node->run, merge, merged, error) < 0) {
        free(merged);
        return merged ? -1 : pm_fail(error, "out of memory");
    }
    free(node->summary);
    node->summary = merged;
    if (flags & PM_ALL_NODES) {
        deliver_whole(node);
        return 0;
    }
    if (!(flags & PM_MORE_COMING) && node->delivery->has_stderr)
        pm_warn("not all nodes have reported: they lack the monitor, or a firewall is in the way");
    json_t *report = make_report(node, false);
    if (report)
        show(node, report, true, false);
    json_decref(report);
    return 0;
}

static int gather(struct node *node, struct pm_error *error)
{
    struct pm_message answer = {0};
    int status = pm_exchange_part(node->gatherer, node->run, node->summary, &answer,
                                  node->delivery->deadline, error);

    if (status == 0 && answer.header.kind == PM_MESSAGE_LEAD)
        status = lead(node, &answer, error);
    else if (status == 0 && !(answer.header.flags & PM_HANDED_OVER))
        hand_over_part(node);
    pm_message_free(&answer);
    return status;
}

static void deliver(struct node *node, bool whole)
{
    const struct pm_run *run = node->run;
    bool supervised = *run->info.supervisor;
    struct pm_error error;

    /* Save dead ranks' buffers before the leading node can start to convert the trace. */
    if (*run->info.trace && node->summary->totals.running == 0)
        pm_trace_rescue(run->path);
    if (supervised && (!whole || shows_through_gatherer(node)))
        node->gatherer = pm_exchange_open(run, node->delivery->deadline, &error);
    if (whole)
        deliver_whole(node);
    else if (node->gatherer < 0 || gather(node, &error) < 0)
        deliver_part(node, supervised ? error.text : NULL);
}

static bool open_node(struct node *node, const struct pm_run *run,
                      const struct pm_delivery *delivery, bool *whole)
{
    *node = (struct node){.run = run, .delivery = delivery, .gatherer = -1};
    node->config = pm_config_load(NULL, &node->config_error);
    node->summary = pm_run_summarize(run, whole);
    return node->summary != NULL;
}

static int close_node(struct node *node)
{
    close_gatherer(node);
    free(node->summary);
    pm_config_free(node->config);
    return node->status;
}

int pm_deliver(const struct pm_run *run, const struct pm_delivery *delivery)
{
    struct node node;
    bool whole;

    if (open_node(&node, run, delivery, &whole))
        deliver(&node, whole);
    return close_node(&node);
}

int pm_deliver_snapshot(const struct pm_run *run, const char *handover)
{
    struct pm_delivery delivery = {.handover = handover};
    struct node node;
    bool whole;

    /* Without a name for the launch, the final report replaces only the first node's snapshot. */
    if (open_node(&node, run, &delivery, &whole) &&
        (!run->info.starter || run->set.pages[0]->rank == 0))
        hand_over_part(&node);
    return close_node(&node);
}

int pm_deliver_orphan(const struct pm_run *run, const struct pm_delivery *delivery)
{
    if (!pm_run_claim(run, delivery->deadline))
        return 0;
    pm_run_stamp(run, -1, 0);
    bool is_over = pm_run_is_over(run); /* if it ends meanwhile, its final report is yet to come */
    int status = pm_deliver(run, delivery);
    if (status == 0 && is_over)
        pm_run_remove(run);
    return status;
}
