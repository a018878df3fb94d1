/* Steps are taken in the order of their real times, in which a send always comes before the return
 * from its receive. Where the clocks of two nodes say otherwise, the return is put off. */
#include "reporter/trace/clocks.h"
#include "reporter/trace/engine.h"

static const int64_t NODE_SLACK_NS = 100000, NODE_TIMEOUT_NS = 20000000;
static const int64_t FOR_EVER_NS = INT64_C(1) << 58;

void pm_emit(struct pm_engine *e, struct pm_player *p, struct pm_event event)
{
    event.time = p->now;
    event.row = p->row;
    e->findings.records++;
    e->findings.events +=
        event.type == PM_EVENT_LEAVE || (event.type == PM_EVENT_RECEIVE && event.sender >= 0);
    e->findings.duration = pm_later(e->findings.duration, p->now);
    if (e->listener.on_event)
        e->listener.on_event(e->listener.context, &event);
}

void pm_wake(struct pm_engine *e, int rank)
{
    for (int row = e->archive->first_rows[rank]; row < e->archive->first_rows[rank + 1]; row++)
        if (e->players[row].waiting)
            pm_heap_set(&e->queue, row, e->players[row].step.left);
}

void pm_note_precedence(struct pm_engine *e, const struct pm_arrival *cause,
                        const struct pm_player *effect)
{
    if (e->listener.precedences)
        pm_clocks_note(e->archive, e->listener.precedences, e->players[cause->row].node,
                       cause->time, effect->node, effect->step.left);
}

static void release(struct pm_engine *e, struct pm_part *part)
{
    if (part->role == PM_JOINING)
        pm_collective_release(e, part);
    else
        pm_message_release(part);
}

/* Useful time is that of the initializing thread, so the other threads go by its clock. */
static int64_t ideal_time(const struct pm_engine *e, const struct pm_player *p)
{
    const struct pm_player *first = &e->players[e->archive->first_rows[p->rank]];

    if (first == p || first->step.type == PM_RECORD_LEAVE)
        return first->ideal;
    int64_t passed = pm_later(0, p->now - first->now);
    return first->ideal + (passed < first->step.useful ? passed : first->step.useful);
}

static void begin_part(struct pm_engine *e, struct pm_player *p, size_t index)
{
    const struct pm_step *step = &p->step;
    const struct pm_record *record = &step->details.at[index];
    struct pm_arrival arrival = {true, p->row, step->site, p->now, ideal_time(e, p)};
    struct pm_part part = {0};

    e->findings.threads_communicate |= p->row != e->archive->first_rows[p->rank];
    if (!(record->type == PM_RECORD_COLLECTIVE
              ? pm_collective_begin(e, &arrival, record, step->bytes, &part)
              : pm_message_begin(e, &arrival, record, &part))) {
        e->findings.unknown++;
        return;
    }
    while (part.role == PM_JOINING && ++index < step->details.count &&
           step->details.at[index].type == PM_RECORD_NEIGHBOR)
        PM_APPEND(part.neighbors, (int)step->details.at[index].number[0]);
    if (!part.event.request) {
        PM_APPEND(p->parts, part);
        return;
    }
    struct pm_part *entry = pm_must(pm_map_put(&e->requests, p->rank, part.event.request));
    if (entry->event.request)
        release(e, entry);
    *entry = part;
}

static uint32_t call_name(const struct pm_engine *e, const struct pm_player *p)
{
    return e->archive->sites.at[p->step.site].name;
}

static void enter(struct pm_engine *e, struct pm_player *p)
{
    struct pm_step *step = &p->step;

    e->findings.calls += step->calls;
    step->time = p->now;
    step->left = pm_later(step->left, p->now);
    step->type = PM_RECORD_LEAVE;
    pm_emit(e, p, (struct pm_event){.type = PM_EVENT_ENTER, .name = call_name(e, p)});
    for (size_t i = 0; i < step->details.count; i++) {
        enum pm_record_type type = step->details.at[i].type;
        if ((type >= PM_RECORD_SEND && type <= PM_RECORD_POST_ANY) || type == PM_RECORD_COLLECTIVE)
            begin_part(e, p, i);
        e->findings.unknown += type == PM_RECORD_UNKNOWN;
    }
}

/* Finds the requests that a call completes. This waits for its return, since another thread may
 * have begun one during the call. */
static void collect_requests(struct pm_engine *e, struct pm_player *p)
{
    for (size_t i = 0; i < p->step.details.count; i++) {
        const struct pm_record *record = &p->step.details.at[i];
        if (record->type < PM_RECORD_DONE || record->type > PM_RECORD_FREED)
            continue;
        struct pm_part *part = pm_map_get(&e->requests, p->rank, record->number[0]);
        if (part) {
            part->abandoned = record->type == PM_RECORD_FREED;
            PM_APPEND(p->parts, *part);
            pm_map_remove(&e->requests, part);
        }
    }
}

/* The time until which the player's return waits for the other sides of its parts. */
static int64_t deadline(const struct pm_engine *e, const struct pm_player *p)
{
    int64_t timeout = -1;

    for (size_t i = 0; i < p->parts.count && e->timeout > 0; i++) {
        const struct pm_part *part = &p->parts.at[i];
        if (!part->abandoned)
            timeout = pm_later(timeout, part->role == PM_JOINING ? pm_collective_timeout(e, part)
                                                                 : pm_message_timeout(e, part));
    }
    return p->step.left + timeout;
}

static void add_late_sender(struct pm_engine *e, const struct pm_player *p,
                            const struct pm_arrival *sender)
{
    int64_t waited = (sender->time < p->step.left ? sender->time : p->step.left) - p->step.time;

    if (waited <= 0)
        return;
    struct pm_late_sender *late =
        pm_must(pm_map_put(&e->findings.late, p->step.site, sender->site));
    late->site = p->step.site;
    late->sender_site = sender->site;
    late->count++;
    late->ns += waited;
    if (waited > late->longest) {
        late->longest = waited;
        late->longest_at = p->step.time;
        late->rank = p->rank;
        late->sender_rank = e->players[sender->row].rank;
    }
}

static void leave(struct pm_engine *e, struct pm_player *p)
{
    struct pm_arrival sender = {0};

    for (size_t i = 0; i < p->parts.count; i++) {
        if (p->parts.at[i].role == PM_JOINING)
            pm_collective_finish(e, p, &p->parts.at[i]);
        else
            pm_message_finish(e, p, &p->parts.at[i], &sender);
    }
    p->now = pm_later(p->now, p->step.left);
    if (sender.happened)
        add_late_sender(e, p, &sender);
    if (sender.happened && sender.time > p->now && !e->listener.precedences) {
        p->now = sender.time;
        e->findings.moved++;
    }
    for (size_t i = 0; i < p->parts.count; i++) {
        struct pm_part *part = &p->parts.at[i];
        if (part->role != PM_PROBING && (part->role != PM_SENDING || part->event.request))
            pm_emit(e, p, part->event);
        release(e, part);
    }
    p->parts.count = 0;
    pm_emit(e, p,
            (struct pm_event){.type = PM_EVENT_LEAVE,
                              .name = call_name(e, p),
                              .since = p->step.time,
                              .site = p->step.site + 1});
}

static void end(struct pm_engine *e, struct pm_player *p)
{
    const struct pm_row *row = &e->archive->rows.at[p->row];
    bool cut = row->header.ending != PM_ENDING_COMPLETE || row->damaged;

    for (size_t i = 0; i < p->regions.count; i++)
        p->regions.at[i].closed = true;
    pm_settle_regions(e, p);
    pm_emit(e, p, (struct pm_event){.type = PM_EVENT_END, .cut = cut});
    if (row->header.thread == 0)
        e->findings.ideal = pm_later(e->findings.ideal, p->ideal);
    pm_heap_pop(&e->queue);
    e->playing[p->rank]--;
    for (int rank = 0; cut && e->timeout && rank < e->archive->ranks; rank++)
        pm_wake(e, rank);
}

static void play(struct pm_engine *e, struct pm_player *p, int64_t time)
{
    struct pm_step *step = &p->step;

    if (step->type == PM_RECORD_LEAVE) {
        if (!p->waiting)
            collect_requests(e, p);
        int64_t until = deadline(e, p);
        p->waiting = until > time;
        if (p->waiting) {
            pm_heap_set(&e->queue, p->row, until);
            return;
        }
        leave(e, p);
        pm_settle_regions(e, p);
    } else {
        p->now = pm_later(p->now, step->time);
        p->ideal = p->ideal < FOR_EVER_NS ? p->ideal + step->useful : p->ideal;
        step->useful = 0;
        if (step->type == PM_RECORD_END) {
            end(e, p);
            return;
        }
        if (step->type == PM_RECORD_ENTER) {
            enter(e, p);
            pm_heap_set(&e->queue, p->row, step->left);
            return;
        }
    }
    for (size_t i = 0; i < step->details.count; i++)
        if (step->details.at[i].type == PM_RECORD_REGION)
            pm_switch_region(e, p, &step->details.at[i]);
    pm_read_step(e->archive, p);
    pm_heap_set(&e->queue, p->row, step->time);
}

static void start_player(struct pm_engine *e, int index)
{
    const struct pm_row *row = &e->archive->rows.at[index];
    struct pm_player *p = &e->players[index];

    p->row = index;
    p->rank = row->header.rank;
    p->node = row->node;
    if (!row->path)
        return;
    p->tick = row->header.first.tick;
    pm_reader_open(&p->reader, row->path, row->size, row->header.thread);
    pm_read_step(e->archive, p);
    p->now = row->header.thread ? p->step.time
                                : pm_clocks_time(e->archive, p->node, row->header.first.tick);
    p->now = pm_later(p->now, 0);
    pm_emit(e, p, (struct pm_event){.type = PM_EVENT_START});
    pm_heap_set(&e->queue, index, p->step.time);
    e->playing[p->rank]++;
}

struct pm_findings pm_replay(const struct pm_archive *archive, struct pm_listener listener)
{
    int rows = (int)archive->rows.count;
    struct pm_engine e = {
        .archive = archive,
        .listener = listener,
        .findings.late = PM_MAP(struct pm_late_sender),
        .players = PM_NEW(struct pm_player, rows),
        .playing = PM_NEW(int, archive->ranks),
        .queue = pm_heap_make(rows),
        .requests = PM_MAP(struct pm_part),
        .channels = PM_MAP(struct pm_channel),
        .collectives = PM_MAP(void *),
    };

    if (archive->nodes.count > 1) {
        e.slack = NODE_SLACK_NS + pm_later(archive->clock_error, 0);
        e.timeout = listener.precedences ? FOR_EVER_NS : NODE_TIMEOUT_NS + e.slack;
    }
    for (int i = 0; i < rows; i++)
        start_player(&e, i);
    while (e.queue.count > 0)
        play(&e, &e.players[e.queue.items[0]], e.queue.keys[e.queue.items[0]]);

    for (struct pm_part *part = NULL; (part = pm_map_next(&e.requests, part));)
        release(&e, part);
    pm_map_clear(&e.requests);
    pm_channels_clear(&e);
    pm_collectives_clear(&e);
    for (int i = 0; i < rows; i++) {
        free(e.players[i].step.details.at);
        free(e.players[i].parts.at);
        free(e.players[i].regions.at);
    }
    pm_heap_free(&e.queue);
    free(e.players);
    free(e.playing);
    return e.findings;
}
