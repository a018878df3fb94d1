/* MPI keeps messages in order: between two ranks, on one communicator and with one tag, the n-th
 * send meets the n-th receive that is posted. */
#include "reporter/trace/engine.h"

/* MPI libraries send small messages eagerly, and large ones only once the receive is posted
 * (rendezvous). The limit depends on the library and the network. Between these sizes a send counts
 * as a rendezvous only if the receive was posted during the call that completed it. */
enum { EAGER_BYTES = 4 << 10, RENDEZVOUS_BYTES = 64 << 10 };

struct pm_message {
    struct pm_arrival sent, posted;
    uint64_t bytes;
    enum pm_send_mode mode;
    int from, to; /* world ranks */
    int references;
    struct pm_message *next;
};

static void drop(struct pm_message *message)
{
    if (message && --message->references == 0)
        free(message);
}

/* The next message of the channel that lacks this side. */
static struct pm_message *claim(struct pm_channel *channel, bool sending)
{
    struct pm_message *first = channel->first, *last = channel->last;

    if (first && !(sending ? first->sent : first->posted).happened)
        return first;
    if (last && !sending && !last->posted.happened)
        return last;
    struct pm_message *message = pm_must(calloc(1, sizeof *message));
    message->references = 1;
    *(last ? &last->next : &channel->first) = message;
    return channel->last = message;
}

/* A message leaves its channel once it has both sides, or can never get them. */
static void prune(struct pm_engine *e, struct pm_channel *channel)
{
    for (struct pm_message *m; (m = channel->first);) {
        bool sent = m->sent.happened, posted = m->posted.happened;
        if ((!sent && e->playing[m->from]) || (!posted && e->playing[m->to]))
            return;
        channel->first = m->next;
        drop(m);
    }
    pm_map_remove(&e->channels, channel);
}

bool pm_message_begin(struct pm_engine *e, const struct pm_arrival *arrival,
                      const struct pm_record *record, struct pm_part *part)
{
    const struct pm_archive *archive = e->archive;
    struct pm_player *p = &e->players[arrival->row];
    const struct pm_view *view = pm_map_get(&archive->views, p->rank, record->number[0]);
    bool sending = record->type == PM_RECORD_SEND, probing = record->type == PM_RECORD_PROBE;
    bool blocking = probing || record->type == PM_RECORD_RECEIVE;
    uint64_t peer = record->number[1], request = blocking ? 0 : record->number[3];
    uint32_t tag = record->number[2];

    if (!view)
        return false;
    part->role = sending ? PM_SENDING : probing ? PM_PROBING : PM_RECEIVING;
    part->event = (struct pm_event){.request = request, .posted = arrival->time, .sender = -1};
    if (request && (record->type == PM_RECORD_POST_ANY || archive->rows.at[p->row].cancels)) {
        struct pm_request_outcome outcome = pm_archive_outcome(archive, p->rank, request);
        if (outcome.kind == PM_REQUEST_MATCHED) {
            peer = outcome.peer;
            tag = outcome.tag;
        } else if (outcome.kind == PM_REQUEST_CANCELLED) {
            part->role = PM_CANCELLED;
        } else if (record->type == PM_RECORD_POST_ANY) {
            return false;
        }
    }
    const int *groups = archive->comms.at[view->comm].groups;
    const struct pm_group *peers = &archive->groups.at[groups[groups[1] < 0 ? 0 : !view->side]];
    if (peer >= (uint64_t)peers->size)
        return false;
    part->event.comm = view->comm;
    part->event.peer = peers->ranks[peer];
    part->event.tag = (int32_t)tag;
    part->event.bytes = sending ? record->number[4] : 0;
    part->event.type = sending ? PM_EVENT_SEND : PM_EVENT_POST;
    if (sending || request)
        pm_emit(e, p, part->event);
    if (part->role == PM_CANCELLED)
        return true;

    int from = sending ? p->rank : peers->ranks[peer], to = sending ? peers->ranks[peer] : p->rank;
    struct pm_channel *channel = pm_must(
        pm_map_put(&e->channels, (uint64_t)view->comm << 32 | tag, (uint64_t)from << 32 | to));
    struct pm_message *message = part->message = claim(channel, sending);
    message->references++;
    message->from = from;
    message->to = to;
    if (sending) {
        message->sent = *arrival;
        message->bytes = record->number[4];
        message->mode = record->number[5];
    } else if (!probing) {
        message->posted = *arrival;
    }
    prune(e, channel);
    pm_wake(e, peers->ranks[peer]);
    return true;
}

int64_t pm_message_timeout(const struct pm_engine *e, const struct pm_part *part)
{
    const struct pm_message *m = part->message;

    if (!m)
        return -1;
    if (part->role != PM_SENDING)
        return !m->sent.happened && e->playing[m->from] ? e->timeout : -1;
    if (m->posted.happened || !e->playing[m->to])
        return -1;
    if (m->mode == PM_SEND_SYNCHRONOUS)
        return e->timeout;
    return m->mode == PM_SEND_STANDARD && m->bytes >= EAGER_BYTES ? e->slack : -1;
}

static bool was_rendezvous(const struct pm_engine *e, const struct pm_step *step,
                           const struct pm_message *m)
{
    if (!m->posted.happened || m->mode != PM_SEND_STANDARD)
        return m->posted.happened && m->mode == PM_SEND_SYNCHRONOUS;
    if (m->bytes < EAGER_BYTES || m->posted.time > step->left + e->slack)
        return false;
    return m->bytes >= RENDEZVOUS_BYTES || m->posted.time >= step->time;
}

void pm_message_finish(struct pm_engine *e, struct pm_player *p, struct pm_part *part,
                       struct pm_arrival *last_sender)
{
    const struct pm_message *m = part->message;

    if (!m) {
        part->event.type = PM_EVENT_CANCELLED;
        return;
    }
    if (part->role == PM_SENDING) {
        part->event.type = PM_EVENT_SENT;
        if (!part->abandoned && was_rendezvous(e, &p->step, m))
            p->ideal = pm_later(p->ideal, m->posted.ideal);
        return;
    }
    part->event.type = PM_EVENT_RECEIVE;
    if (part->abandoned)
        return;
    if (!m->sent.happened) {
        e->findings.unmatched += part->role == PM_RECEIVING;
        return;
    }
    e->findings.messages += part->role == PM_RECEIVING;
    part->event.sender = m->sent.row;
    part->event.since = m->sent.time;
    part->event.bytes = m->bytes;
    p->ideal = pm_later(p->ideal, m->sent.ideal);
    pm_note_precedence(e, &m->sent, p);
    if (!last_sender->happened || m->sent.time > last_sender->time)
        *last_sender = m->sent;
}

void pm_message_release(struct pm_part *part)
{
    drop(part->message);
}

void pm_channels_clear(struct pm_engine *e)
{
    for (struct pm_channel *channel = NULL; (channel = pm_map_next(&e->channels, channel));) {
        for (struct pm_message *m = channel->first, *next; m; m = next) {
            next = m->next;
            drop(m);
        }
    }
    pm_map_clear(&e->channels);
}
