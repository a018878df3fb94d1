/* From pages to a summary. Every count and index that a page holds is checked before use. */
#include "lib/model/summary.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "lib/model/calls.h"
#include "lib/model/hash.h"
#include "lib/model/merge.h"

_Static_assert(sizeof(struct pm_summary) <= sizeof(struct pm_page),
               "the monitor checks the file size limit for a page only");

/* One rank at one moment. */
struct reading {
    const struct pm_page *page;
    int64_t totals[PM_TOTALS];
    struct pm_position position;
    double tick; /* in seconds */
    double elapsed, useful, io;
    int lanes;
};

/* Sums over the ranks of the node, by the index of the region in the summary. */
struct node_sums {
    double useful[PM_REGIONS];
    int32_t ranks[PM_REGIONS];
};

static uint32_t at_most(uint32_t value, uint32_t limit)
{
    return value < limit ? value : limit;
}

int pm_rank_row_of(int rank, int world_size)
{
    return world_size <= PM_RANK_ROWS ? rank : (int)((int64_t)rank * PM_RANK_ROWS / world_size);
}

int pm_rank_row_start(int row, int world_size)
{
    if (world_size <= PM_RANK_ROWS)
        return row;
    return (int)(((int64_t)row * world_size + PM_RANK_ROWS - 1) / PM_RANK_ROWS);
}

static bool has_cpu(const uint64_t *mask, int cpu)
{
    return cpu < 64 * PM_CPU_WORDS && mask[cpu / 64] >> cpu % 64 & 1;
}

/* Empty if it does not fit. */
static void list_cpus(const uint64_t mask[PM_CPU_WORDS], char *list, size_t size)
{
    size_t length = 0;

    *list = 0;
    for (int cpu = 0; cpu < 64 * PM_CPU_WORDS && length < size; cpu++) {
        int from = cpu;
        if (!has_cpu(mask, cpu))
            continue;
        while (has_cpu(mask, cpu + 1))
            cpu++;
        const char *comma = length ? "," : "";
        length += from == cpu ? snprintf(list + length, size - length, "%s%d", comma, from)
                              : snprintf(list + length, size - length, "%s%d-%d", comma, from, cpu);
    }
    if (length >= size)
        *list = 0;
}

struct pm_region_sum pm_region_sum_of(const struct pm_page *page, const int64_t totals[PM_TOTALS])
{
    double tick = page->ns_per_tick * 1e-9;
    double elapsed = (double)totals[PM_TOTAL_ELAPSED] * tick;
    double useful = (double)totals[PM_TOTAL_USEFUL] * tick;
    uint32_t threads = page->omp_threads;

    useful = useful < elapsed ? useful : elapsed;
    double offered = useful + (double)totals[PM_TOTAL_OMP_OFFERED] * tick;
    double worked = offered - (double)totals[PM_TOTAL_OMP_WAITED] * tick;
    return (struct pm_region_sum){
        .useful = pm_spread_of(useful, page->rank),
        .elapsed_sum = elapsed,
        .elapsed_max = elapsed,
        .thread_useful = pm_larger(worked, 0) / (threads ? threads : 1),
        .thread_offered = pm_larger(offered, 0) / (threads ? threads : 1),
        .instances = 1,
        .threads = threads,
    };
}

static void add_regions(struct pm_summary_regions *regions, const struct reading *rank,
                        struct node_sums *node)
{
    for (uint32_t i = 0; i < at_most(rank->page->region_count, PM_REGIONS); i++) {
        const struct pm_region *region = &rank->page->regions[i];
        struct pm_region_state state;

        pm_page_region(region, rank->totals, &state);
        if (!state.instances && !state.depth && !state.flags)
            continue;
        struct pm_region_sum sum = pm_region_sum_of(rank->page, state.totals);
        memcpy(sum.name, region->name, strnlen(region->name, PM_REGION_NAME - 1));
        sum.hash = (uint32_t)pm_hash_text(0, sum.name, PM_REGION_NAME);
        sum.instances = state.instances;
        sum.flags = state.flags | (state.depth ? PM_REGION_OPEN : 0);
        sum.order = i;
        if (!state.instances && !state.depth) /* misused, but never entered */
            sum.useful = (struct pm_spread){0};
        int at = pm_merge_named_region(regions, &sum, i);
        if (at >= 0) {
            node->useful[at] += sum.useful.sum;
            node->ranks[at] += sum.useful.ranks;
        }
    }
}

/* Completes the initializing thread's counter of one site, for a rank that has not finished. */
static void add_repeats(struct pm_summary_totals *totals, const struct pm_page *page,
                        struct pm_counter *counter)
{
    for (int i = 0; i < PM_REPEATS; i++) {
        const struct pm_repeat *repeat = &page->repeats[i];
        uint64_t calls = repeat->key == counter->key ? repeat->calls : 0;
        int64_t each = pm_repeat_bytes(repeat);
        counter->count += calls;
        if (!calls || each < 0)
            continue;
        counter->bytes += calls * each;
        totals->sizes[pm_repeat_traffic(repeat)][pm_size_bin(each)] += calls;
        totals->sent_bytes += repeat->peer ? calls * each : 0;
    }
}

static void add_calls(struct pm_summary *summary, struct reading *rank)
{
    const struct pm_page *page = rank->page;
    uint32_t modules = at_most(page->module_count, PM_MODULES);
    uint64_t module_hashes[PM_MODULES + 1] = {0}, calls = 0, untimed = 0;

    for (uint32_t i = 0; i < modules; i++) {
        pm_merge_module(&summary->sites, page->modules[i]);
        module_hashes[i + 1] = pm_hash_text(0, page->modules[i], PM_PATH - 1);
    }
    for (int slot = 0; slot < PM_SITES + PM_CALLS; slot++) {
        struct pm_call_sum sum = {0};
        if (slot < PM_SITES && !atomic_load_explicit(&page->sites[slot].key, memory_order_relaxed))
            continue;
        int call = pm_page_slot_call(page, slot);
        for (int lane = 0; lane < rank->lanes; lane++) {
            struct pm_counter counter = page->lanes[lane].counters[slot];
            if (lane == 0 && counter.count && page->phase != PM_FINISHED)
                add_repeats(&summary->totals, page, &counter);
            /* The call that the rank stands in has not been counted yet. */
            if (lane == 0 && rank->position.call >= 0 && rank->position.slot == slot &&
                !rank->position.polling) {
                counter.count++;
                counter.ticks += rank->position.ticks;
                if (rank->position.ticks > counter.longest)
                    counter.longest = rank->position.ticks;
            }
            if (!counter.count)
                continue;
            struct pm_call_sum one = {counter.count, counter.bytes,
                                      (double)counter.ticks * rank->tick,
                                      (double)counter.longest * rank->tick};
            pm_merge_call(&sum, &one);
            if (lane == 0 && pm_call_kind(call) == PM_KIND_IO)
                rank->io += one.time;
        }
        if (!sum.count)
            continue;
        calls += sum.count;
        pm_merge_call(&summary->totals.calls[call], &sum);
        if (slot >= PM_SITES) {
            /* Not the one in progress, whose site may just be new. */
            summary->totals.siteless_calls += sum.count - (rank->position.slot == slot);
            continue;
        }
        const struct pm_site *site = &page->sites[slot];
        uint64_t module = site->module <= modules ? module_hashes[site->module] : 0;
        pm_merge_site(&summary->sites, &(struct pm_site_sum){module, site->offset, call, 1, sum});
    }

    for (int i = 0; i < rank->lanes; i++) {
        const struct pm_lane *lane = &page->lanes[i];
        untimed += lane->untimed_polls;
        summary->totals.sent_bytes += lane->sent_bytes;
        for (int kind = 0; kind < PM_TRAFFIC_KINDS; kind++)
            for (int bin = 0; bin < PM_SIZE_BINS; bin++)
                summary->totals.sizes[kind][bin] += lane->sizes[kind][bin];
    }
    summary->totals.untimed_polls += untimed;
    summary->totals.overhead += 1e-9 * (page->setup_ns + (double)untimed * page->untimed_cost_ns +
                                        ((double)calls - (double)untimed) * page->call_cost_ns);
}

/* The rank's useful ticks when its elapsed time was `at` ticks. */
static double useful_at(const struct reading *rank, const struct pm_marks *marks, uint32_t count,
                        double at)
{
    double width = (double)(UINT64_C(1) << marks->shift % 64);
    double elapsed = (double)rank->totals[PM_TOTAL_ELAPSED];
    double useful = (double)rank->totals[PM_TOTAL_USEFUL];

    if (!(at < elapsed))
        return useful;
    uint32_t passed = at / width < count ? (uint32_t)(at / width) : count;
    double from = passed * width, before = passed ? (double)marks->useful[passed - 1] : 0;
    if (passed < count)
        return before + ((double)marks->useful[passed] - before) * (at - from) / width;
    /* No call has ended since the last point: the rank worked, and then perhaps entered one. */
    double worked_until = elapsed - (rank->position.call >= 0 ? (double)rank->position.ticks : 0);
    return pm_larger(before, useful - pm_larger(worked_until - at, 0));
}

static void add_timeline(struct pm_summary_totals *totals, const struct reading *rank)
{
    const struct pm_marks *marks = &rank->page->marks[rank->page->marks_version & 1];
    uint32_t count = at_most(marks->count, PM_MARKS);
    double bin = totals->longest / PM_BINS, before = 0;

    for (int i = 0; i < PM_BINS; i++) {
        double after = useful_at(rank, marks, count, (i + 1) * bin / rank->tick) * rank->tick;
        double useful = after - before > bin ? bin : pm_larger(after - before, 0);
        totals->bin_sum[i] += useful;
        totals->bin_max[i] = pm_larger(totals->bin_max[i], useful);
        before = after;
    }
}

static void add_syncs(struct pm_summary_syncs *syncs, const struct reading *rank)
{
    const struct pm_page *page = rank->page;
    uint32_t kept = at_most(page->syncs_kept, PM_SYNCS);
    bool first = syncs->ranks++ == 0;
    double sampled = 0;

    if (first) {
        syncs->seen = page->syncs_seen;
        syncs->kept = kept;
        syncs->level = page->sync_level;
    }
    syncs->mismatch |= syncs->seen != page->syncs_seen || syncs->kept != kept;
    for (uint32_t i = 0; i < kept; i++) {
        const struct pm_sync *sync = &page->syncs[i];
        float useful = (float)((double)sync->useful * rank->tick);
        float duration = (float)((double)sync->duration * rank->tick);
        pm_merge_sync(&syncs->sync[i],
                      &(struct pm_sync_sum){useful, duration, duration, sync->call}, first);
        sampled += useful;
    }
    for (int call = 0; kept && call < PM_CALLS; call++)
        syncs->time[call] += (double)page->sync_ticks[call] * rank->tick;
    syncs->sampled_useful_max = pm_larger(syncs->sampled_useful_max, sampled);
    syncs->tail_max =
        pm_larger(syncs->tail_max, rank->useful - (double)page->sync_useful * rank->tick);
}

static void add_links(struct pm_link links[PM_LINKS], const struct reading *rank)
{
    uint64_t bytes[PM_RANK_ROWS] = {0}, messages[PM_RANK_ROWS] = {0};
    int ranks = rank->page->run.world_size;

    for (int lane = 0; lane < rank->lanes; lane++) {
        for (int i = 0; i < PM_PEERS; i++) {
            struct pm_peer peer = rank->page->lanes[lane].peers[i];
            if (peer.key >= 1 && peer.key <= (uint64_t)ranks) {
                bytes[peer.key - 1] += peer.bytes;
                messages[peer.key - 1] += peer.messages;
            }
        }
    }
    for (int i = 0; i < PM_REPEATS; i++) {
        const struct pm_repeat *repeat = &rank->page->repeats[i];
        uint64_t key = repeat->peer, calls = repeat->calls;
        int64_t each = pm_repeat_bytes(repeat);
        if (key >= 1 && key <= (uint64_t)ranks && each >= 0) {
            bytes[key - 1] += calls * each;
            messages[key - 1] += calls;
        }
    }
    for (int link = 0; link < PM_LINKS; link++) {
        int best = -1;
        for (int to = 0; to < ranks; to++)
            if (messages[to] && (best < 0 || bytes[to] > bytes[best]))
                best = to;
        if (best < 0)
            return;
        links[link] = (struct pm_link){
            best + 1, messages[best] < UINT32_MAX ? messages[best] : UINT32_MAX, bytes[best]};
        messages[best] = 0;
    }
}

static void add_row(struct pm_summary *summary, const struct reading *rank, int node)
{
    const struct pm_page *page = rank->page;
    bool finished = page->phase == PM_FINISHED, running = !finished && !page->ended;
    struct pm_rank_row row = {
        .useful = pm_spread_of(rank->useful, page->rank),
        .mpi = rank->elapsed - rank->useful,
        .io = rank->io,
        .call_time = (float)((double)rank->position.ticks * rank->tick),
        .node = node,
        .call = (int16_t)rank->position.call,
        .threads = (uint16_t)page->omp_threads,
        .state = finished  ? PM_RANK_FINISHED
                 : running ? PM_RANK_RUNNING
                           : PM_RANK_ENDED,
    };
    struct pm_outlier outlier = {page->rank, "", rank->useful, row.mpi};

    if (page->run.world_size <= PM_RANK_ROWS) {
        list_cpus(page->cpus, row.cpus, sizeof row.cpus);
        add_links(summary->links[page->rank], rank);
    }
    pm_merge_row(&summary->rows[pm_rank_row_of(page->rank, page->run.world_size)], &row);
    memcpy(outlier.host, page->host, PM_HOST - 1);
    pm_merge_outliers(&summary->totals, &outlier, &outlier);
    summary->totals.finished += finished;
    summary->totals.running += running;
}

static void add_totals(struct pm_summary_totals *totals, const struct reading *rank)
{
    const struct pm_page *page = rank->page;
    struct pm_region_sum global = pm_region_sum_of(rank->page, rank->totals);
    double quantile = rank->useful / totals->longest * PM_QUANTILE_BINS;

    pm_merge_region(&totals->global, &global);
    totals->io += rank->io;
    totals->polling += (double)page->lanes[0].polling_ticks * rank->tick;
    totals->quantile_bins[quantile >= 0 && quantile < PM_QUANTILE_BINS ? (int)quantile
                                                                       : PM_QUANTILE_BINS - 1]++;
    for (int i = 0; i < PM_DROPS; i++)
        totals->dropped[i] += page->dropped[i];
    for (int i = 0; i < PM_RESOURCES; i++) {
        struct pm_spread one = pm_spread_of((double)page->resources[i], page->rank);
        if (page->resources[i] >= 0)
            pm_merge_spread(&totals->resources[i], &one);
    }
}

static struct reading read_rank(const struct pm_page *page, uint64_t now)
{
    struct reading rank = {
        .page = page, .position = {.call = -1}, .tick = page->ns_per_tick * 1e-9};

    pm_page_totals(page, now, rank.totals);
    if (page->phase != PM_FINISHED)
        rank.position = pm_page_position(page, now);
    rank.elapsed = (double)rank.totals[PM_TOTAL_ELAPSED] * rank.tick;
    rank.useful = (double)rank.totals[PM_TOTAL_USEFUL] * rank.tick;
    rank.lanes = (int)at_most(page->lanes_used, PM_LANES);
    return rank;
}

bool pm_page_is_measured(const struct pm_page *page)
{
    return page->phase != PM_STARTING && page->rank >= 0 && page->rank < page->run.world_size &&
           page->ns_per_tick > 1e-3 && page->ns_per_tick < 1e6;
}

void pm_summary_add_node(struct pm_summary *summary, const struct pm_page *const *pages, int count,
                         uint64_t now, double longest)
{
    struct pm_summary_totals *totals = &summary->totals;
    struct pm_node_row node = {.nodes = 1};
    struct node_sums sums = {0};
    uint64_t cpus[PM_CPU_WORDS] = {0}, allowed[PM_CPU_WORDS] = {0};

    totals->longest = longest;
    for (int i = 0; i < count; i++) {
        const struct pm_page *page = pages[i];
        if (!pm_page_is_measured(page))
            continue;
        pm_merge_run(totals, &page->run, page->rank, page->host);
        if (node.ranks++ == 0) {
            totals->nodes++;
            node.first_rank = page->rank;
            memcpy(node.host, page->host, PM_HOST - 1);
        }
        struct reading rank = read_rank(page, now);
        add_calls(summary, &rank);
        add_totals(totals, &rank);
        add_timeline(totals, &rank);
        add_regions(&summary->regions, &rank, &sums);
        add_syncs(&summary->syncs, &rank);
        add_row(summary, &rank, node.first_rank);
        node.useful += rank.useful;
        node.mpi += rank.elapsed - rank.useful;
        for (int word = 0; word < PM_CPU_WORDS; word++) {
            cpus[word] |= page->cpus[word];
            allowed[word] |= page->allowed[word];
        }
    }
    if (!node.ranks)
        return;
    list_cpus(cpus, node.cpus, sizeof node.cpus);
    list_cpus(allowed, node.allowed, sizeof node.allowed);
    pm_merge_node(totals, &node);
    totals->global.node_max = pm_larger(totals->global.node_max, node.useful / node.ranks);
    for (uint32_t i = 0; i < summary->regions.count; i++) {
        struct pm_region_sum *region = &summary->regions.region[i];
        if (sums.ranks[i])
            region->node_max = pm_larger(region->node_max, sums.useful[i] / sums.ranks[i]);
    }
}
