/* All ranks of a node read one counter, so their order is exact. Nodes are aligned in three steps:
 * by their wall clocks, by the barriers at the end of the run, and then, for drift and for runs
 * that were killed, by the least shifts under which no message arrives before it was sent. The
 * shift of a node runs straight between the middles of PM_CLOCK_SEGMENTS parts of the run. */
#include "reporter/trace/clocks.h"

#include <math.h>

/* The shortest span over which two clock readings give the tick's length better than the
 * monitor. */
static const int64_t BASELINE_NS = 20000000;

enum { SWEEPS = 64 }; /* drift within a segment can make its constraints contradict each other */

static int64_t node_ns(const struct pm_node *node, uint64_t tick)
{
    double ns = (double)(int64_t)(tick - node->first.tick) * node->ns_per_tick;
    return (int64_t)fmax(-1e17, fmin(ns, 1e17));
}

int64_t pm_clocks_time(const struct pm_archive *archive, int index, uint64_t tick)
{
    const struct pm_node *node = &archive->nodes.at[index];
    int64_t ns = node_ns(node, tick), shift = node->shifts[0];

    if (archive->nodes.count > 1) {
        double place = (double)ns / (double)archive->span * PM_CLOCK_SEGMENTS - 0.5;
        place = fmax(0, fmin(place, PM_CLOCK_SEGMENTS - 1));
        int before = place < PM_CLOCK_SEGMENTS - 1 ? (int)place : PM_CLOCK_SEGMENTS - 2;
        const int64_t *pair = &node->shifts[before];
        shift = pair[0] + (int64_t)((double)(pair[1] - pair[0]) * (place - before));
    }
    return node->first.ns - archive->start_ns + ns + shift;
}

uint64_t pm_clocks_last_tick(const struct pm_row *row)
{
    bool died = row->header.ending == PM_ENDING_OPEN;
    return died && row->header.last.tick > row->last_tick ? row->header.last.tick : row->last_tick;
}

static void find_nodes(struct pm_archive *archive)
{
    PM_LIST(int64_t) baselines = {0};

    for (size_t i = 0, n = 0; i < archive->rows.count; i++) {
        struct pm_row *row = &archive->rows.at[i];
        const struct pm_trace_header *header = &row->header;
        if (!row->path) {
            row->node = (int)n;
            continue;
        }
        char *host = pm_clean_text(header->host);
        if (n == archive->nodes.count || strcmp(archive->nodes.at[n].host, host) != 0)
            for (n = 0; n < archive->nodes.count && strcmp(archive->nodes.at[n].host, host) != 0;)
                n++;
        if (n >= baselines.count) {
            PM_APPEND(archive->nodes, (struct pm_node){.host = host});
            PM_APPEND(baselines, -1);
        } else {
            free(host);
        }
        row->node = (int)n;

        struct pm_node *node = &archive->nodes.at[n];
        int64_t baseline = header->last.ns - header->first.ns;
        if (baseline <= baselines.at[n])
            continue;
        double measured = (double)baseline / (double)(header->last.tick - header->first.tick);
        bool sound = baseline > BASELINE_NS && fabs(measured / header->ns_per_tick - 1) < 0.01;
        baselines.at[n] = baseline;
        node->first = header->first;
        node->ns_per_tick = sound ? measured : header->ns_per_tick;
    }
    free(baselines.at);
}

/* Moves time 0 to the first start, and finds the end. */
static void frame(struct pm_archive *archive)
{
    int64_t first = INT64_MAX, last = INT64_MIN;

    for (size_t i = 0; i < archive->rows.count; i++) {
        const struct pm_row *row = &archive->rows.at[i];
        if (!row->path)
            continue;
        int64_t from = pm_clocks_time(archive, row->node, row->header.first.tick);
        int64_t to = pm_clocks_time(archive, row->node, pm_clocks_last_tick(row));
        first = from < first ? from : first;
        last = to > last ? to : last;
    }
    archive->start_ns += first;
    archive->duration = last > first ? last - first : 0;
}

static bool has_rounds(const struct pm_row *row)
{
    return row->path && row->header.rounds[PM_TRACE_ROUNDS - 1][1];
}

static void align_by_rounds(struct pm_archive *archive)
{
    const struct pm_row *base = &archive->rows.at[0];
    struct bounds {
        int64_t low, high;
        bool known;
    } *bounds = PM_NEW(struct bounds, archive->nodes.count);

    for (size_t i = 0; i < archive->rows.count && has_rounds(base); i++) {
        const struct pm_row *row = &archive->rows.at[i];
        struct bounds *b = &bounds[row->node];
        for (int k = 0; has_rounds(row) && k < PM_TRACE_ROUNDS; k++) {
            const uint64_t *theirs = row->header.rounds[k], *ours = base->header.rounds[k];
            int64_t low = pm_clocks_time(archive, base->node, ours[0]) -
                          pm_clocks_time(archive, row->node, theirs[1]);
            int64_t high = pm_clocks_time(archive, base->node, ours[1]) -
                           pm_clocks_time(archive, row->node, theirs[0]);
            b->low = b->known && b->low > low ? b->low : low;
            b->high = b->known && b->high < high ? b->high : high;
            b->known = true;
        }
    }
    archive->clocks_compared = true;
    for (size_t n = 0; n < archive->nodes.count; n++) {
        archive->clocks_compared &= bounds[n].known;
        if (!bounds[n].known || (int)n == base->node)
            continue;
        int64_t error = llabs(bounds[n].high - bounds[n].low) / 2;
        archive->clock_error = error > archive->clock_error ? error : archive->clock_error;
        for (int k = 0; k < PM_CLOCK_SEGMENTS; k++)
            archive->nodes.at[n].shifts[k] = bounds[n].low / 2 + bounds[n].high / 2;
    }
    if (!archive->clocks_compared)
        archive->clock_error = -1;
    free(bounds);
}

void pm_clocks_start(struct pm_archive *archive)
{
    find_nodes(archive);
    archive->start_ns = archive->nodes.at[0].first.ns;
    archive->span = 1;
    for (size_t i = 0; i < archive->rows.count; i++) {
        const struct pm_row *row = &archive->rows.at[i];
        int64_t span = row->path ? node_ns(&archive->nodes.at[row->node], row->last_tick) : 0;
        archive->span = span > archive->span ? span : archive->span;
    }
    if (archive->nodes.count > 1)
        align_by_rounds(archive);
    frame(archive);
}

static uint64_t pair_key(int from, int to)
{
    return (uint64_t)from << 32 | (uint32_t)to;
}

void pm_clocks_note(const struct pm_archive *archive, struct pm_map *precedences, int from,
                    int64_t cause, int to, int64_t effect)
{
    if (from == to)
        return;
    int64_t started = pm_clocks_time(archive, to, archive->nodes.at[to].first.tick);
    double place = (double)(effect - started) / (double)archive->span * PM_CLOCK_SEGMENTS;
    int segment = (int)fmax(0, fmin(place, PM_CLOCK_SEGMENTS - 1));
    size_t count = precedences->count;
    int64_t *least = pm_must(pm_map_put(precedences, pair_key(from, to), segment));

    if (precedences->count > count || effect - cause < *least)
        *least = effect - cause;
}

/* Raises the shifts until no message of the segment, or with -1 of the run, arrives before it was
 * sent. False if they contradict each other. */
static bool satisfy(const struct pm_map *precedences, int segment, int64_t *shifts)
{
    bool moved = true;

    for (int sweep = 0; moved && sweep < SWEEPS; sweep++) {
        moved = false;
        for (int64_t *least = NULL; (least = pm_map_next(precedences, least));) {
            const struct pm_map_key *key = (const struct pm_map_key *)least - 1;
            int64_t needed = shifts[key->a >> 32] - *least;
            if ((segment < 0 || key->b == (uint64_t)segment) && shifts[(uint32_t)key->a] < needed) {
                shifts[(uint32_t)key->a] = needed < INT64_MAX / 8 ? needed : INT64_MAX / 8;
                moved = true;
            }
        }
    }
    return !moved;
}

void pm_clocks_correct(struct pm_archive *archive, struct pm_map *precedences)
{
    int64_t *shifts = PM_NEW(int64_t, archive->nodes.count);
    int64_t(*found)[PM_CLOCK_SEGMENTS] = pm_must(calloc(archive->nodes.count, sizeof *found));

    /* Without barriers, start from one offset for the whole run, if one suits all messages. */
    if (!archive->clocks_compared && !satisfy(precedences, -1, shifts))
        memset(shifts, 0, archive->nodes.count * sizeof *shifts);
    /* From the end, where the barriers were. Each segment starts from the one after it. */
    for (int segment = PM_CLOCK_SEGMENTS - 1; segment >= 0; segment--) {
        satisfy(precedences, segment, shifts);
        for (size_t n = 0; n < archive->nodes.count; n++)
            found[n][segment] = shifts[n] - shifts[0];
    }
    /* A clock drifts slowly. A leap means that the later segments had no message to show the
     * offset, as in a run that hung before it was killed. */
    int64_t leap = archive->span / PM_CLOCK_SEGMENTS / 100;
    for (size_t n = 0; n < archive->nodes.count; n++) {
        for (int segment = 0; segment < PM_CLOCK_SEGMENTS; segment++) {
            if (segment > 0 && llabs(found[n][segment] - found[n][segment - 1]) > leap)
                found[n][segment] = found[n][segment - 1];
            archive->nodes.at[n].shifts[segment] += found[n][segment];
        }
    }
    frame(archive);
    pm_map_clear(precedences);
    free(found);
    free(shifts);
}
