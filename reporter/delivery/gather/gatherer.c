#include "reporter/delivery/gather/gatherer.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/model/pack.h"
#include "lib/profile/gather.h"
#include "reporter/delivery/gather/control.h"
#include "reporter/report/node_record.h"

enum { RUNS_MAX = 128 };
/* How long a run waits for its next node. Nodes leave MPI_Finalize together, so one that is this
 * late has no monitor or cannot connect. Each timeout halves the next, so that a job of many runs
 * that all lack a node does not pay the full wait each time. */
static const double TIMEOUT_S = 4, TIMEOUT_MIN_S = 0.5, WAIT_MAX_S = 7;
/* By how much the nodes' clocks may differ as to when a run began. */
static const double START_GAP_S = 10;
/* Seconds after the supervisor's end. A launcher may return while its ranks are still dying. */
static const double FLUSH_AFTER = 2, LINGER = 10, GIVE_UP_AFTER = 12;

/* A run whose nodes are reporting. After a partial report it is kept, in case the others come. */
struct pm_pending_run {
    uint64_t launch;
    struct pm_summary *summary;
    void *profiles; /* see lib/profile/gather.h; NULL if there are none */
    uint64_t *nodes;
    int node_count;
    int64_t tasks;
    double first, last; /* when the first and the last of the waiting nodes reported */
    LIST_HEAD(, pm_client) waiting;
    struct pm_client *lowest; /* the waiting node with the lowest rank; NULL if not known */
    struct pm_client *leading;
    uint32_t lead_flags;
    bool was_reported;
    struct pm_message held; /* a report that waits for a fuller one; its kind is 0 if none does */
    char *path;             /* of its file, once it has one */
    TAILQ_ENTRY(pm_pending_run) link;
};

static bool has_all_nodes(const struct pm_pending_run *run)
{
    return run->tasks >= run->summary->totals.run.world_size;
}

static bool has_node(const struct pm_pending_run *run, uint64_t node)
{
    for (int i = 0; i < run->node_count; i++)
        if (run->nodes[i] == node)
            return true;
    return false;
}

/* Whether a missing node may still report. The nodes of a killed run may die hours apart, and only
 * a connected watcher shows that one is still there. */
static bool expects_more(const struct pm_gatherer *gatherer, const struct pm_pending_run *run)
{
    const struct pm_summary_totals *totals = &run->summary->totals;
    const struct pm_client *client;

    if (has_all_nodes(run))
        return false;
    TAILQ_FOREACH (client, &gatherer->clients.all, all) {
        const struct pm_header *header = &client->message.header;
        if (client->watches && header->launch == run->launch && !has_node(run, header->node))
            return true;
    }
    return totals->finished < totals->global.useful.ranks &&
           !pm_supervisor_is(totals->run.supervisor, PM_SUPERVISOR_RUN);
}

static void publish_held(struct pm_gatherer *gatherer, struct pm_pending_run *run)
{
    if (run->held.header.kind)
        pm_publish(&gatherer->publisher, &run->held, &run->path);
    pm_message_free(&run->held);
    run->held.header.kind = 0;
}

static void stop_waiting(struct pm_client *client)
{
    struct pm_pending_run *run = client->run;

    LIST_REMOVE(client, waiting);
    if (run->lowest == client)
        run->lowest = NULL;
    if (run->leading == client)
        run->leading = NULL;
    client->run = NULL;
}

static void release(struct pm_pending_run *run, bool only_merged, uint32_t flags)
{
    for (struct pm_client *client = LIST_FIRST(&run->waiting), *next; client; client = next) {
        next = LIST_NEXT(client, waiting);
        if (only_merged && !client->is_merged)
            continue;
        stop_waiting(client);
        pm_client_send(client, &(struct pm_message){.header = {PM_MESSAGE_DONE, flags}});
    }
}

static void remove_run(struct pm_gatherer *gatherer, struct pm_pending_run *run, uint32_t flags)
{
    publish_held(gatherer, run);
    release(run, false, flags);
    TAILQ_REMOVE(&gatherer->runs, run, link);
    gatherer->run_count--;
    free(run->summary);
    free(run->profiles);
    free(run->nodes);
    free(run->path);
    free(run);
}

static struct pm_pending_run *add_run(struct pm_gatherer *gatherer, uint64_t launch)
{
    struct pm_pending_run *run = calloc(1, sizeof *run);

    if (!run || !(run->summary = calloc(1, sizeof *run->summary))) {
        free(run);
        return NULL;
    }
    run->launch = launch;
    TAILQ_INSERT_TAIL(&gatherer->runs, run, link);
    gatherer->run_count++;
    return run;
}

static bool fits(const struct pm_pending_run *run, const struct pm_summary *part)
{
    return !has_all_nodes(run) && pm_summary_can_merge(run->summary, part);
}

/* Runs of a launch without a name may go on side by side. Their nodes left MPI_Init together, so a
 * part belongs to the one that began closest to it. */
static struct pm_pending_run *unnamed_run_for(const struct pm_gatherer *gatherer,
                                              const struct pm_header *part)
{
    int64_t started = gatherer->scratch->totals.run.started_ns;
    struct pm_pending_run *run, *closest = NULL;
    double least = START_GAP_S;

    TAILQ_FOREACH (run, &gatherer->runs, link) {
        double gap = 1e-9 * fabs((double)run->summary->totals.run.started_ns - (double)started);

        if (run->launch == part->launch && gap < least &&
            (has_node(run, part->node) || fits(run, gatherer->scratch))) {
            closest = run;
            least = gap;
        }
    }
    return closest;
}

/* A launcher may reuse a run's name, so a part that does not fit the known run ends that. */
static struct pm_pending_run *named_run_for(struct pm_gatherer *gatherer,
                                            const struct pm_header *part)
{
    struct pm_pending_run *run;

    TAILQ_FOREACH (run, &gatherer->runs, link) {
        if (run->launch == part->launch)
            break;
    }
    if (!run || has_node(run, part->node) || fits(run, gatherer->scratch))
        return run;
    remove_run(gatherer, run, 0);
    return NULL;
}

/* Finds or adds the run of a part, whose summary is in `scratch`. */
static struct pm_pending_run *run_for(struct pm_gatherer *gatherer, const struct pm_header *part)
{
    struct pm_pending_run *run = gatherer->scratch->totals.run.starter
                                     ? unnamed_run_for(gatherer, part)
                                     : named_run_for(gatherer, part);

    if (!run && gatherer->run_count == RUNS_MAX)
        remove_run(gatherer, TAILQ_FIRST(&gatherer->runs), 0);
    return run ? run : add_run(gatherer, part->launch);
}

static bool merge_part(struct pm_pending_run *run, const struct pm_summary *summary,
                       const struct pm_message *part)
{
    if ((run->node_count & (run->node_count - 1)) == 0) {
        uint64_t *grown = reallocarray(run->nodes, 2 * (size_t)run->node_count + 1, sizeof *grown);
        if (!grown)
            return false;
        run->nodes = grown;
    }
    run->nodes[run->node_count++] = part->header.node;
    run->tasks += part->header.tasks;
    pm_summary_merge(run->summary, summary);
    if (part->header.sizes[1] && !run->profiles)
        run->profiles = calloc(1, PM_GATHER_BYTES);
    if (run->profiles)
        pm_gather_add(run->profiles, part->bodies[1], part->header.sizes[1],
                      summary->totals.run.world_size);
    return true;
}

static void consider_as_lowest(struct pm_pending_run *run, struct pm_client *client)
{
    if (run->lowest && run->lowest->rank <= client->rank)
        return;
    if (run->lowest)
        run->lowest->is_needed = run->lowest == run->leading;
    run->lowest = client;
    client->is_needed = true;
}

static bool take_part(struct pm_gatherer *gatherer, struct pm_client *client)
{
    const struct pm_message *part = &client->message;
    struct pm_summary *summary = gatherer->scratch;

    if (client->run || part->header.tasks < 1 ||
        pm_unpack(part->bodies[0], part->header.sizes[0], summary, sizeof *summary) < 0 ||
        !pm_summary_is_valid(summary))
        return false;
    struct pm_pending_run *run = run_for(gatherer, &part->header);
    if (!run || (!has_node(run, part->header.node) && !merge_part(run, summary, part)))
        return false;
    if (run->was_reported) /* the node was only late, so the timeout was too short */
        gatherer->timeout_s = TIMEOUT_S;
    run->last = pm_monotonic_seconds();
    client->run = run;
    client->rank = summary->totals.lowest_rank;
    client->is_merged = false;
    if (LIST_EMPTY(&run->waiting))
        run->first = run->last;
    if (LIST_EMPTY(&run->waiting) || run->lowest)
        consider_as_lowest(run, client);
    LIST_INSERT_HEAD(&run->waiting, client, waiting);
    return true;
}

static void send_merge(const struct pm_pending_run *run)
{
    struct pm_message lead = {.header = {PM_MESSAGE_LEAD, run->lead_flags}};
    size_t size = 0;

    lead.bodies[0] = pm_pack(run->summary, sizeof *run->summary, &size);
    lead.header.sizes[0] = lead.bodies[0] ? size : 0;
    if (run->profiles && (lead.bodies[1] = malloc(PM_GATHER_BYTES)))
        lead.header.sizes[1] =
            pm_gather_pack(memcpy(lead.bodies[1], run->profiles, PM_GATHER_BYTES));
    pm_client_send(run->leading, &lead);
    pm_message_free(&lead);
}

/* Once all nodes have come or the wait is over, sends the merge to the node with the lowest rank,
 * which makes the report. If that node disconnects first, the next one gets it. */
static void lead_when_due(struct pm_gatherer *gatherer, struct pm_pending_run *run)
{
    double due = fmin(run->last + gatherer->timeout_s, run->first + WAIT_MAX_S);
    struct pm_client *client;

    if (run->leading || LIST_EMPTY(&run->waiting) ||
        (!has_all_nodes(run) && pm_monotonic_seconds() < due))
        return;
    LIST_FOREACH (client, &run->waiting, waiting) {
        client->is_merged = true;
        consider_as_lowest(run, client);
    }
    run->leading = run->lowest;
    run->lead_flags = has_all_nodes(run)            ? PM_ALL_NODES
                      : expects_more(gatherer, run) ? PM_MORE_COMING
                                                    : 0;
    if (!has_all_nodes(run))
        gatherer->timeout_s = fmax(gatherer->timeout_s / 2, TIMEOUT_MIN_S);
    send_merge(run);
}

static bool take_report(struct pm_gatherer *gatherer, struct pm_client *client)
{
    struct pm_pending_run *run = client->run;
    uint32_t flags = client->message.header.flags & PM_HANDED_OVER;

    if (!run) {
        pm_publish(&gatherer->publisher, &client->message, NULL);
        pm_client_send(client, &(struct pm_message){.header = {PM_MESSAGE_DONE, flags}});
        return true;
    }
    if (run->leading != client)
        return false;
    pm_message_free(&run->held);
    run->held = client->message;
    client->message = (struct pm_message){0};
    run->was_reported = true;
    if (run->lead_flags & PM_ALL_NODES) {
        remove_run(gatherer, run, flags);
        return true;
    }
    if (!has_all_nodes(run) && !expects_more(gatherer, run))
        publish_held(gatherer, run);
    release(run, true, 0);
    run->first = pm_monotonic_seconds();
    return true;
}

static void take_for_job(struct pm_job_tally *tally, struct pm_client *client)
{
    const struct pm_message *message = &client->message;
    const char *text = message->bodies[0];
    size_t size = message->header.sizes[0];
    uint32_t flags = message->header.flags & PM_PRINT_BOX;

    if (message->header.kind == PM_MESSAGE_RECORD)
        pm_tally_take_record(tally, text, size);
    else if (pm_tally_take_run(tally, text, size, flags))
        flags = 0;
    pm_client_send(client, &(struct pm_message){.header = {PM_MESSAGE_DONE, flags}});
}

static void on_message(void *data, struct pm_client *client)
{
    struct pm_gatherer *gatherer = data;
    uint32_t kind = client->watches ? 0 : client->message.header.kind;

    if (kind == PM_MESSAGE_WATCHING && !client->run) {
        client->watches = true;
        gatherer->watchers++;
    } else if (kind == PM_MESSAGE_DIGEST || kind == PM_MESSAGE_RECORD) {
        take_for_job(&gatherer->tally, client);
    } else if (!(kind == PM_MESSAGE_PART && take_part(gatherer, client)) &&
               !(kind == PM_MESSAGE_REPORT && take_report(gatherer, client))) {
        pm_client_drop(client);
    }
}

static void on_close(void *data, struct pm_client *client)
{
    struct pm_gatherer *gatherer = data;
    struct pm_pending_run *run;

    if (client->run)
        stop_waiting(client);
    if (!client->watches)
        return;
    client->watches = false;
    gatherer->watchers--;
    TAILQ_FOREACH (run, &gatherer->runs, link) {
        if (run->launch == client->message.header.launch && run->held.header.kind &&
            LIST_EMPTY(&run->waiting) && !expects_more(gatherer, run))
            publish_held(gatherer, run);
    }
}

int pm_gatherer_open(struct pm_gatherer *gatherer, struct pm_error *error)
{
    TAILQ_INIT(&gatherer->runs);
    gatherer->timeout_s = TIMEOUT_S;
    gatherer->clients =
        (struct pm_clients){.on_message = on_message, .on_close = on_close, .data = gatherer};
    if (!(gatherer->scratch = malloc(sizeof *gatherer->scratch)))
        return pm_fail(error, "out of memory");
    return pm_clients_open(&gatherer->clients, error);
}

void pm_gatherer_close(struct pm_gatherer *gatherer)
{
    pm_clients_close(&gatherer->clients);
    for (struct pm_pending_run *run = TAILQ_FIRST(&gatherer->runs), *next; run; run = next) {
        next = TAILQ_NEXT(run, link);
        remove_run(gatherer, run, 0);
    }
    pm_tally_print(&gatherer->tally, true);
    pm_tally_clear(&gatherer->tally);
    free(gatherer->scratch);
}

static void end_script(struct pm_gatherer *gatherer, int record, int control)
{
    static char text[PM_NODE_RECORD_BYTES_MAX];
    ssize_t size = pread(record, text, sizeof text, 0);

    pm_clients_serve(&gatherer->clients);
    pm_tally_take_record(&gatherer->tally, text, size > 0 ? (size_t)size : 0);
    if (gatherer->run_count == 0)
        pm_tally_print(&gatherer->tally, false);
    pm_control_send(control, PM_CONTROL_RECORD, -1);
}

/* Handles one message of the supervisor. Returns false once the supervisor has ended. */
static bool read_control(struct pm_gatherer *gatherer, int control, bool *lingers)
{
    int fd, byte = pm_control_receive(control, 0, &fd);

    if (byte == PM_CONTROL_STDERR && fd >= 0)
        dup2(fd, STDERR_FILENO);
    if (byte == PM_CONTROL_RECORD && fd >= 0)
        end_script(gatherer, fd, control);
    if (byte == PM_CONTROL_UTF8)
        setenv("LC_ALL", "C.UTF-8", 1);
    if (fd >= 0)
        close(fd);
    gatherer->tally.wanted |= byte == PM_CONTROL_JOB_BOX;
    *lingers |= byte == PM_CONTROL_LINGER;
    return byte != 0;
}

static void flush_watchers(struct pm_gatherer *gatherer)
{
    struct pm_client *client;

    TAILQ_FOREACH (client, &gatherer->clients.all, all) {
        if (client->watches)
            pm_client_send(client, &(struct pm_message){.header = {PM_MESSAGE_FLUSH}});
    }
}

void pm_gatherer_run(struct pm_gatherer *gatherer, int control, int steps)
{
    enum { CONTROL, STEPS, CLIENTS, SOURCES };
    struct pollfd sources[SOURCES] = {
        {control, POLLIN, 0}, {steps, 0, 0}, {gatherer->clients.events, POLLIN, 0}};
    struct pm_pending_run *run;
    bool lingers = false, flushed = false;
    double ended = INFINITY;

    for (;;) {
        bool has_deadline = gatherer->clients.count > gatherer->watchers || !isinf(ended);
        poll(sources, SOURCES, has_deadline ? 100 : -1);
        if (sources[CONTROL].revents && !read_control(gatherer, control, &lingers))
            sources[CONTROL].fd = -1;
        if (sources[STEPS].revents)
            sources[STEPS].fd = -1;
        pm_clients_serve(&gatherer->clients);
        TAILQ_FOREACH (run, &gatherer->runs, link)
            lead_when_due(gatherer, run);

        double now = pm_monotonic_seconds();
        if (sources[CONTROL].fd < 0 && sources[STEPS].fd < 0 && isinf(ended))
            ended = now + (lingers ? LINGER : 0);
        if (now >= ended + GIVE_UP_AFTER || (now >= ended && gatherer->clients.count == 0))
            return;
        if (now >= ended + FLUSH_AFTER && !flushed)
            flush_watchers(gatherer);
        flushed = now >= ended + FLUSH_AFTER;
    }
}
