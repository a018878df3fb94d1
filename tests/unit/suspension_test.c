/* The log of suspensions, and what it cuts out of a page, with made-up ticks. */
#include "lib/model/suspension.h"
#include "tests/unit/blank_page.h"

enum { NS_PER_TICK = 3 };

static struct pm_suspensions suspensions;

static void add_edge(uint64_t tick)
{
    const struct pm_suspension_edge first = {0};
    uint64_t count = suspensions.count;
    const uint64_t ticks[] = {[PM_CLOCK_COUNTER] = tick, [PM_CLOCK_MONOTONIC] = tick * NS_PER_TICK};

    suspensions.ring[count % PM_SUSPENSION_EDGES] = pm_suspension_next_edge(
        count ? &suspensions.ring[(count - 1) % PM_SUSPENSION_EDGES] : &first, count, ticks);
    suspensions.count++;
}

static void add_suspension(uint64_t begin, uint64_t end)
{
    add_edge(begin);
    add_edge(end);
}

static uint64_t between(uint64_t from, uint64_t to)
{
    return pm_suspended_between(&suspensions, PM_CLOCK_COUNTER, from, to);
}

static void only_the_overlap_counts(void **state)
{
    (void)state;
    suspensions.count = 0;
    assert_int_equal(between(0, 1000), 0);
    add_suspension(100, 200);
    add_suspension(300, 350);
    assert_int_equal(between(0, 100), 0);
    assert_int_equal(between(120, 130), 10);
    assert_int_equal(between(150, 320), 70);
    assert_int_equal(between(200, 300), 0);
    assert_int_equal(between(0, 1000), 150);
    assert_int_equal(between(320, 150), 0);
    assert_int_equal(pm_suspended_between(&suspensions, PM_CLOCK_MONOTONIC, 450, 960), 210);
    add_edge(400);
    assert_int_equal(between(340, 500), 110);
}

static void an_edge_never_lies_before_the_last(void **state)
{
    (void)state;
    suspensions.count = 0;
    add_suspension(100, 90);
    add_suspension(200, 210);
    assert_int_equal(between(0, 1000), 10);
}

static void a_full_ring_forgets_the_oldest(void **state)
{
    const uint64_t all = 3 * PM_SUSPENSION_EDGES, end = 100 * all;

    (void)state;
    suspensions.count = 0;
    for (uint64_t i = 0; i < all; i++)
        add_suspension(100 * i + 10, 100 * i + 40);
    assert_int_equal(pm_suspended_until(&suspensions, PM_CLOCK_COUNTER, end), 30 * all);
    assert_int_equal(between(end - 1000, end), 300);
    assert_int_equal(between(0, end), 30 * (PM_SUSPENSION_EDGES / 2 - 1));
}

/* The run starts at tick 1000, and enters its first call at 1500. A tick is a millisecond. */
static struct pm_lane *enter_a_call(struct pm_page *page, int lane)
{
    suspensions.count = 0;
    add_suspension(100, 900);
    add_suspension(1100, 1300);
    add_suspension(1600, 1900);
    page->ns_per_tick = 1e6;
    page->elapsed = 2 * 1000 + 1;
    page->cut_until = 1000;
    page->lead = pm_lead_word(lane, 0);
    page->lanes[lane].entered = 1500;
    page->lanes[lane].mpi = 2 * 1500 + 1;
    return &page->lanes[lane];
}

/* The totals must be the same before the cuts, between them and after them. */
static void assert_cut(struct pm_page *page, uint64_t now, int elapsed, int useful)
{
    int64_t totals[3][PM_TOTALS];

    pm_cut_totals(&suspensions, page, now, totals[0]);
    pm_cut_elapsed(&suspensions, page, now);
    pm_cut_totals(&suspensions, page, now, totals[1]);
    pm_cut_call(&suspensions, page, &page->lanes[pm_page_lead(page)], now);
    pm_page_totals(page, now, totals[2]);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(totals[i][PM_TOTAL_ELAPSED], elapsed);
        assert_int_equal(totals[i][PM_TOTAL_USEFUL], useful);
    }
}

static void each_suspension_is_cut_once_and_where_it_fell(void **state)
{
    enter_a_call(*state, 2);
    assert_cut(*state, 1700, 400, 300);
    assert_cut(*state, 2000, 500, 300);
    assert_cut(*state, 2100, 600, 300);
    assert_int_equal(pm_page_position(*state, 2100).ticks, 300);
}

static void outside_a_call_all_of_it_was_useful_time(void **state)
{
    enter_a_call(*state, 0)->mpi = 2 * 50;
    assert_cut(*state, 2000, 500, 450);
}

static void a_rank_that_keeps_looking_is_running(void **state)
{
    enter_a_call(*state, 0)->mpi = 0;
    for (int now = 1000; now < 1400; now += 10)
        assert_cut(*state, now, now - 1000, now - 1000);
}

static void a_pause_loses_nothing_then_or_later(void **state)
{
    struct pm_page *page = *state;

    enter_a_call(page, 0)->mpi = 0;
    page->elapsed = 2 * 80;
    assert_cut(page, 2000, 80, 80);
    page->elapsed = 2 * (2000 - 80) + 1;
    assert_cut(page, 2100, 180, 180);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_overlap_counts),
        cmocka_unit_test(an_edge_never_lies_before_the_last),
        cmocka_unit_test(a_full_ring_forgets_the_oldest),
        page_test(each_suspension_is_cut_once_and_where_it_fell),
        page_test(outside_a_call_all_of_it_was_useful_time),
        page_test(a_rank_that_keeps_looking_is_running),
        page_test(a_pause_loses_nothing_then_or_later),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
