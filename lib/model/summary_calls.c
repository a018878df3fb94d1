/* Adds a rank's calls, sites and partners to a summary. */
#include "lib/model/calls.h"
#include "lib/model/hash.h"
#include "lib/model/merge.h"
#include "lib/model/reading.h"

/* A site enters the page's table when its first call ends. Until then it is found from the return
 * address. The module is 0 if that fails. */
static struct pm_site new_site(const struct pm_page *page, uint64_t caller)
{
    for (uint32_t i = 0; i < pm_at_most(page->module_count, PM_MODULES); i++) {
        const struct pm_module_span *span = &page->module_spans[i];
        if (caller >= span->start && caller < span->end)
            return (struct pm_site){.offset = (uint32_t)(caller - span->load_address),
                                    .module = i + 1};
    }
    return (struct pm_site){0};
}

void pm_summary_add_calls(struct pm_summary *summary, struct pm_reading *rank)
{
    const struct pm_page *page = rank->page;
    uint32_t modules = pm_at_most(page->module_count, PM_MODULES);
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
            /* The call that the rank stands in has not been counted yet. */
            if (lane == (int)pm_page_lead(page) && rank->position.call >= 0 &&
                rank->position.slot == slot && !rank->position.polling) {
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
            if (pm_lane_has_led(page, lane) && pm_call_kind(call) == PM_KIND_IO)
                rank->io += one.time;
        }
        if (!sum.count)
            continue;
        calls += sum.count;
        pm_merge_call(&summary->totals.calls[call], &sum);
        bool standing = rank->position.call >= 0 && rank->position.slot == slot;
        struct pm_site site = slot < PM_SITES
                                  ? (struct pm_site){.offset = page->sites[slot].offset,
                                                     .module = page->sites[slot].module}
                                  : new_site(page, standing ? rank->position.caller : 0);
        if (slot >= PM_SITES) {
            summary->totals.siteless_calls += sum.count - standing;
            if (!site.module)
                continue;
            double seconds = (double)rank->position.ticks * rank->tick;
            sum = (struct pm_call_sum){1, 0, seconds, seconds};
        }
        uint64_t module = site.module <= modules ? module_hashes[site.module] : 0;
        pm_merge_site(&summary->sites,
                      &(struct pm_site_sum){module, site.offset, call, 1, sum, standing});
    }

    for (int i = 0; i < rank->lanes; i++) {
        const struct pm_lane *lane = &page->lanes[i];
        untimed += lane->untimed_polls;
        summary->totals.sent_bytes += lane->unlisted_bytes;
        for (int peer = 0; peer < PM_PEERS; peer++)
            summary->totals.sent_bytes += lane->peers[peer].bytes;
        for (int kind = 0; kind < PM_TRAFFIC_KINDS; kind++)
            for (int bin = 0; bin < PM_SIZE_BINS; bin++)
                summary->totals.sizes[kind][bin] += lane->sizes[kind][bin];
    }
    summary->totals.untimed_polls += untimed;
    summary->totals.overhead += 1e-9 * (page->setup_ns + (double)untimed * page->untimed_cost_ns +
                                        ((double)calls - (double)untimed) * page->call_cost_ns);
}

void pm_summary_add_links(struct pm_link links[PM_LINKS], const struct pm_reading *rank)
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
