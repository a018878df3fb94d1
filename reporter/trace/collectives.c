/* On an instant network a rank leaves a collective when the last rank that it gets data from has
 * entered. A rank that entered only after this one had really left cannot be among those. */
#include "reporter/trace/engine.h"

struct pm_collective {
    uint64_t key[2];
    const struct pm_group *groups[2]; /* the second is NULL in an intracommunicator */
    int size, arrived;
    int expected;   /* members that have not left, of those whose trace goes on this far */
    int references; /* members that have entered and not left */
    int64_t last_time, last_ideal; /* of all arrivals */
    struct pm_arrival members[];
};

enum flow { FROM_ALL, FROM_ROOT, TO_ROOT, FROM_LOWER, FROM_NEIGHBORS };

static enum flow flow_of(const struct pm_part *part)
{
    if (part->collective->groups[1])
        return FROM_ALL;
    switch (part->event.operation) {
    case PM_OP_BCAST:
    case PM_OP_SCATTER:
    case PM_OP_SCATTERV:
        return FROM_ROOT;
    case PM_OP_REDUCE:
    case PM_OP_GATHER:
    case PM_OP_GATHERV:
        return TO_ROOT;
    case PM_OP_SCAN:
    case PM_OP_EXSCAN:
        return FROM_LOWER;
    case PM_OP_NEIGHBORS:
        return FROM_NEIGHBORS;
    default:
        return FROM_ALL;
    }
}

static int world_rank(const struct pm_collective *c, int member)
{
    int first = c->groups[0]->size;
    return member < first || !c->groups[1] ? c->groups[0]->ranks[member]
                                           : c->groups[1]->ranks[member - first];
}

static struct pm_collective *find(struct pm_engine *e, uint32_t comm, const uint64_t *number)
{
    uint64_t key = number[5] << 32 | comm;
    struct pm_collective **known = pm_must(pm_map_put(&e->collectives, key, number[4]));

    if (*known)
        return *known;
    const int *indices = e->archive->comms.at[comm].groups;
    const struct pm_group *first = &e->archive->groups.at[indices[0]];
    const struct pm_group *second = indices[1] < 0 ? NULL : &e->archive->groups.at[indices[1]];
    int size = first->size + (second ? second->size : 0);
    struct pm_collective *c = pm_must(calloc(1, sizeof *c + size * sizeof *c->members));
    c->key[0] = key;
    c->key[1] = number[4];
    c->groups[0] = first;
    c->groups[1] = second;
    c->size = size;
    for (int i = 0; i < size; i++)
        c->expected += e->playing[world_rank(c, i)] > 0;
    return *known = c;
}

bool pm_collective_begin(struct pm_engine *e, const struct pm_arrival *arrival,
                         const struct pm_record *record, uint64_t bytes, struct pm_part *part)
{
    struct pm_player *p = &e->players[arrival->row];
    const uint64_t *number = record->number;
    const struct pm_view *view = pm_map_get(&e->archive->views, p->rank, number[0]);
    enum pm_operation operation = number[1];

    if (!view)
        return false;
    struct pm_collective *c = find(e, view->comm, number);
    part->member = view->rank + (view->side ? c->groups[0]->size : 0);
    if (c->members[part->member].happened)
        return false;
    part->role = PM_JOINING;
    part->collective = c;
    /* In an intercommunicator the root is of the other group. */
    int offset = c->groups[1] && !view->side ? c->groups[0]->size : 0;
    part->root =
        number[2] && number[2] <= (uint64_t)(c->size - offset) ? offset + (int)number[2] - 1 : -1;
    part->synchronizes =
        !c->groups[1] &&
        (operation == PM_OP_BARRIER ||
         (bytes > 0 && (operation == PM_OP_ALLREDUCE || operation == PM_OP_ALLGATHER ||
                        operation == PM_OP_ALLTOALL)));
    part->event = (struct pm_event){
        .type = PM_EVENT_JOIN,
        .request = number[3],
        .comm = view->comm,
        .operation = operation,
        .peer = part->root < 0 ? -1 : world_rank(c, part->root),
        .bytes = number[5] ? 0 : bytes,
    };
    pm_emit(e, p, part->event);
    part->event.type = PM_EVENT_JOINED;

    c->references++;
    c->members[part->member] = *arrival;
    c->last_time = pm_later(c->last_time, arrival->time);
    c->last_ideal = pm_later(c->last_ideal, arrival->ideal);
    if (++c->arrived == c->size || part->member == part->root)
        for (int i = 0; i < c->size; i++)
            pm_wake(e, world_rank(c, i));
    return true;
}

int64_t pm_collective_timeout(const struct pm_engine *e, const struct pm_part *part)
{
    const struct pm_collective *c = part->collective;
    int root = part->root;
    enum flow flow = flow_of(part);

    if (c->arrived == c->size || (flow == TO_ROOT && part->member != root) ||
        (flow == FROM_ROOT && root >= 0 && c->members[root].happened))
        return -1;
    /* No long wait if a member's trace has ended, since that member will never arrive. */
    return part->synchronizes && c->references < c->expected ? e->timeout : e->slack;
}

static void wait_for(const struct pm_engine *e, struct pm_player *p, const struct pm_collective *c,
                     int member)
{
    if (member < 0 || member >= c->size)
        return;
    const struct pm_arrival *arrival = &c->members[member];
    if (arrival->happened && arrival->time <= p->step.left + e->slack)
        p->ideal = pm_later(p->ideal, arrival->ideal);
}

/* Comparing each member with the first is enough to align them, and takes linear time. */
static void note_precedences(struct pm_engine *e, const struct pm_player *p,
                             const struct pm_part *part)
{
    const struct pm_collective *c = part->collective;

    for (int i = 0; i < (part->member ? 1 : c->size); i++)
        if (c->members[i].happened)
            pm_note_precedence(e, &c->members[i], p);
}

void pm_collective_finish(struct pm_engine *e, struct pm_player *p, const struct pm_part *part)
{
    const struct pm_collective *c = part->collective;
    enum flow flow = flow_of(part);

    if (part->abandoned || (flow == TO_ROOT && part->member != part->root))
        return;
    if (part->synchronizes) {
        e->findings.unmatched += c->arrived < c->size;
        note_precedences(e, p, part);
    }
    if (flow == FROM_ROOT) {
        wait_for(e, p, c, part->root);
    } else if (flow == FROM_NEIGHBORS) {
        for (size_t i = 0; i < part->neighbors.count; i++)
            wait_for(e, p, c, part->neighbors.at[i]);
    } else if (flow != FROM_LOWER && (part->synchronizes || c->last_time <= p->step.left)) {
        p->ideal = pm_later(p->ideal, c->last_ideal);
    } else {
        for (int i = 0; i < (flow == FROM_LOWER ? part->member : c->size); i++)
            wait_for(e, p, c, i);
    }
}

void pm_collective_release(struct pm_engine *e, struct pm_part *part)
{
    struct pm_collective *c = part->collective;

    free(part->neighbors.at);
    c->references--;
    if (--c->expected > 0 || c->references > 0)
        return;
    pm_map_remove(&e->collectives, pm_map_get(&e->collectives, c->key[0], c->key[1]));
    free(c);
}

void pm_collectives_clear(struct pm_engine *e)
{
    for (struct pm_collective **c = NULL; (c = pm_map_next(&e->collectives, c));)
        free(*c);
    pm_map_clear(&e->collectives);
}
