/* The monitor's timeline, sample of collectives, partners and sites, driven with a
 * made-up clock and no MPI. */
#include <limits.h>
#include <stdlib.h>

#include "lib/monitor/count/sites.h"
#include "lib/monitor/count/sync.h"
#include "lib/monitor/count/timeline.h"
#include "tests/unit/blank_page.h"

enum { START = 1000000 }; /* the tick of MPI_Init */

/* An MPI call, in ticks since START, with a checkpoint at each end. Returns the next one's tick. */
static uint64_t call(struct pm_page *page, uint64_t from, uint64_t until)
{
    page->elapsed = START * 2 + 1;
    pm_timeline_mark(page, START + from);
    pm_toggle_watch(page->lanes, START + from);
    uint64_t due = pm_timeline_mark(page, START + until);
    pm_toggle_watch(page->lanes, START + until);
    return due;
}

static void the_timeline_rises_during_work_and_is_flat_in_a_call(void **state)
{
    struct pm_page *page = *state;

    pm_timeline_start(page, 100); /* a point every 128 ticks */
    assert_int_equal(call(page, 300, 600), START + 640);
    assert_int_equal(call(page, 700, 800), START + 896);

    assert_int_equal(page->marks[0].count, 6);
    assert_memory_equal(page->marks[0].useful, ((uint64_t[]){128, 256, 300, 300, 340, 400}), 48);
}

static void a_full_timeline_doubles_its_spacing(void **state)
{
    struct pm_page *page = *state;
    uint64_t due = 0;

    pm_timeline_start(page, 100);
    for (uint64_t step = 0; step < 3 * PM_MARKS; step++) /* a quarter of each is work */
        due = call(page, step * 128 + 32, step * 128 + 128);

    const struct pm_marks *marks = &page->marks[page->marks_version & 1];
    assert_int_equal(marks->shift, 9);
    assert_int_equal(marks->count, 3 * PM_MARKS / 4);
    assert_int_equal(due, START + (marks->count + 1) * 512);
    for (uint32_t i = 0; i < marks->count; i++)
        assert_int_equal(marks->useful[i], (i + 1) * 128);
}

static void collective(struct pm_syncs *syncs, uint64_t from, uint64_t until)
{
    pm_toggle_watch(syncs->page->lanes, START + from);
    pm_toggle_watch(syncs->page->lanes, START + until);
    pm_syncs_count(syncs, PM_MPI_Barrier, START + from, until - from);
}

static void a_global_collective_keeps_the_useful_time_before_it(void **state)
{
    struct pm_page *page = *state;
    struct pm_syncs syncs = {.page = page};

    page->elapsed = START * 2 + 1;
    collective(&syncs, 100, 130);
    call(page, 150, 200);
    call(page, 210, 300);
    collective(&syncs, 305, 312);

    assert_int_equal(page->syncs_seen, 2);
    assert_int_equal(page->syncs_kept, 2);
    assert_int_equal(page->syncs[0].useful, 100);
    assert_int_equal(page->syncs[0].duration, 30);
    assert_int_equal(page->syncs[1].k, 2);
    assert_int_equal(page->syncs[1].call, PM_MPI_Barrier);
    assert_int_equal(page->syncs[1].useful, 20 + 10 + 5);
    assert_int_equal(page->sync_useful, 135);
    assert_int_equal(page->sync_ticks[PM_MPI_Barrier], 30 + 7);
}

static void a_pause_is_no_part_of_an_interval(void **state)
{
    struct pm_page *page = *state;
    struct pm_syncs syncs = {.page = page};

    page->elapsed = START * 2 + 1;
    collective(&syncs, 100, 110);
    page->elapsed += 2 * 5000;
    collective(&syncs, 5150, 5160);

    assert_int_equal(page->syncs[1].useful, 40);
    assert_int_equal(page->sync_useful, 140);
}

static void collectives_that_overlap_have_no_order(void **state)
{
    struct pm_page *page = *state;
    struct pm_syncs syncs = {.page = page, .concurrent = true};

    pm_syncs_count(&syncs, PM_MPI_Barrier, 100, 50);
    pm_syncs_count(&syncs, PM_MPI_Barrier, 150, 50);
    assert_false(page->syncs_overlap);
    pm_syncs_count(&syncs, PM_MPI_Barrier, 190, 50);
    assert_true(page->syncs_overlap);
}

/* The sample has to depend on k alone, or the ranks would not choose the same one. */
static void a_long_run_keeps_exactly_the_sample_of_its_level(void **state)
{
    enum { COLLECTIVES = 100000 };
    struct pm_page *page = *state;
    struct pm_syncs syncs = {.page = page};
    uint64_t now = 0;
    uint32_t kept = 0, per_phase[4] = {0};

    page->elapsed = START * 2 + 1;
    for (uint64_t k = 1; k <= COLLECTIVES; k++) {
        now += k % 7 + 10;
        collective(&syncs, now - 10, now);
    }

    assert_int_equal(page->syncs_seen, COLLECTIVES);
    assert_int_equal(page->sync_level, 7);
    for (uint64_t k = 1; k <= COLLECTIVES; k++) {
        if (k * PM_GOLDEN >> (64 - 7))
            continue;
        assert_int_equal(page->syncs[kept].k, k);
        assert_int_equal(page->syncs[kept++].useful, k % 7);
        per_phase[k % 4]++;
    }
    assert_int_equal(page->syncs_kept, kept);
    for (int phase = 0; phase < 4; phase++) /* of a loop with four collectives */
        assert_in_range(per_phase[phase], kept / 4 - 10, kept / 4 + 10);
}

static struct pm_peer peer(const struct pm_lane *lane, uint64_t key)
{
    for (int i = 0; i < PM_PEERS; i++)
        if (lane->peers[i].key == key)
            return lane->peers[i];
    return (struct pm_peer){0};
}

static void a_stencils_partners_are_counted_exactly(void **state)
{
    struct pm_lane *lane = ((struct pm_page *)*state)->lanes;

    for (int step = 0; step < 20; step++)
        for (int64_t key = 1; key <= 26; key++)
            pm_count_payload(lane, lane->counters, PM_POINT_TO_POINT,
                             (struct pm_payload){1024 + key, key});
    pm_count_payload(lane, lane->counters, PM_POINT_TO_POINT, PM_NO_PAYLOAD);

    for (uint64_t key = 1; key <= 26; key++) {
        assert_int_equal(peer(lane, key).bytes, 20 * (1024 + key));
        assert_int_equal(peer(lane, key).messages, 20);
    }
    assert_int_equal(lane->unlisted_bytes, 0);
    assert_int_equal(lane->counters[0].bytes, 20 * (26 * 1024 + 351));
    assert_int_equal(lane->sizes[PM_POINT_TO_POINT][11], 520);
}

static void a_heavy_partner_displaces_light_ones_and_stays(void **state)
{
    struct pm_lane *lane = ((struct pm_page *)*state)->lanes;

    for (int step = 0; step < 50; step++) {
        for (uint64_t key = 1; key <= 5000; key++)
            pm_peer_add(lane, key, 8, 1);
        pm_peer_add(lane, 9999, 1 << 20, 1);
    }
    assert_int_equal(peer(lane, 9999).bytes, 50 << 20);
    assert_int_equal(peer(lane, 9999).messages, 50);

    uint64_t all = lane->unlisted_bytes;
    for (int i = 0; i < PM_PEERS; i++)
        all += lane->peers[i].bytes;
    assert_int_equal(all, 50 * (5000 * 8 + (1 << 20)));
}

static void lanes_add_up(void **state)
{
    struct pm_lane *into = ((struct pm_page *)*state)->lanes, *from = into + 1;

    into->counters[3] = (struct pm_counter){.count = 1, .ticks = 10, .longest = 10};
    from->counters[3] = (struct pm_counter){.count = 2, .ticks = 30, .longest = 25};
    pm_peer_add(into, 7, 100, 1);
    pm_count_payload(from, &from->counters[3], PM_POINT_TO_POINT, (struct pm_payload){8, 7});
    pm_lane_add(into, from);

    assert_memory_equal(&into->counters[3], (&(struct pm_counter){3, 40, 25, 8, 0}),
                        sizeof(struct pm_counter));
    assert_int_equal(peer(into, 7).bytes, 108);
    assert_int_equal(peer(into, 7).messages, 2);
}

static void a_site_keeps_its_slot_and_knows_its_file(void **state)
{
    struct pm_page *page = *state;
    struct pm_sites sites = {0};
    uint64_t key = pm_site_key(PM_MPI_Send, (const void *)call);
    char program[PATH_MAX];
    int without_slot = 0;

    pm_sites_start(&sites, page, "");
    unsigned slot = pm_sites_find(&sites, key);
    for (uintptr_t address = 1; address <= 2 * PM_SITES; address++)
        without_slot += pm_sites_find(&sites, pm_site_key(PM_MPI_Recv, (void *)address)) ==
                        PM_SITES + PM_MPI_Recv;

    assert_int_equal(pm_sites_find(&sites, key), slot);
    assert_in_range(without_slot, PM_SITES + 1, PM_SITES + 50);
    assert_int_equal(page->sites[slot].module, 1);
    assert_string_equal(page->modules[0], realpath("/proc/self/exe", program));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        page_test(the_timeline_rises_during_work_and_is_flat_in_a_call),
        page_test(a_full_timeline_doubles_its_spacing),
        page_test(a_global_collective_keeps_the_useful_time_before_it),
        page_test(a_pause_is_no_part_of_an_interval),
        page_test(collectives_that_overlap_have_no_order),
        page_test(a_long_run_keeps_exactly_the_sample_of_its_level),
        page_test(a_stencils_partners_are_counted_exactly),
        page_test(a_heavy_partner_displaces_light_ones_and_stays),
        page_test(lanes_add_up),
        page_test(a_site_keeps_its_slot_and_knows_its_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
