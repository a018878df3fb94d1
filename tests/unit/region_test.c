/* The arithmetic of a region, on a rank whose elapsed and useful ticks are made up. */
#include "lib/monitor/regions/region.h"
#include "tests/unit/blank_page.h"

#define AT(elapsed, useful) ((const int64_t[PM_TOTALS]){elapsed, useful})

static struct pm_region_state read_at(const struct pm_region *region, const int64_t *totals)
{
    struct pm_region_state state;

    pm_page_region(region, totals, &state);
    return state;
}

static void assert_state(struct pm_region_state state, int64_t elapsed, int64_t useful,
                         uint64_t instances, uint32_t flags)
{
    assert_int_equal(state.totals[PM_TOTAL_ELAPSED], elapsed);
    assert_int_equal(state.totals[PM_TOTAL_USEFUL], useful);
    assert_int_equal(state.instances, instances);
    assert_int_equal(state.flags, flags);
}

static void instances_add_up_and_an_open_one_counts_until_now(void **state)
{
    struct pm_region *region = ((struct pm_page *)*state)->regions;

    pm_region_apply(region, PM_REGION_BEGIN, AT(100, 80));
    pm_region_apply(region, PM_REGION_END, AT(150, 100));
    assert_state(read_at(region, AT(190, 130)), 50, 20, 1, 0);
    pm_region_apply(region, PM_REGION_BEGIN, AT(200, 140));
    assert_state(read_at(region, AT(210, 143)), 60, 23, 2, PM_REGION_OPEN);
}

static void nested_instances_count_their_time_once(void **state)
{
    struct pm_region *region = ((struct pm_page *)*state)->regions;

    assert_int_equal(pm_region_apply(region, PM_REGION_BEGIN, AT(10, 10)), 0);
    assert_int_equal(pm_region_apply(region, PM_REGION_BEGIN, AT(20, 15)), 1);
    assert_int_equal(pm_region_apply(region, PM_REGION_END, AT(30, 20)), 2);
    assert_int_equal(pm_region_apply(region, PM_REGION_END, AT(40, 25)), 1);
    assert_state(read_at(region, AT(99, 50)), 30, 15, 2, 0);
}

static void an_end_without_a_begin_only_leaves_a_mark(void **state)
{
    struct pm_region *region = ((struct pm_page *)*state)->regions;

    assert_int_equal(pm_region_apply(region, PM_REGION_END, AT(10, 10)), 0);
    assert_state(read_at(region, AT(15, 15)), 0, 0, 0, PM_REGION_MISUSED);
    pm_region_apply(region, PM_REGION_BEGIN, AT(20, 20));
    pm_region_apply(region, PM_REGION_END, AT(30, 24));
    assert_state(read_at(region, AT(99, 50)), 10, 4, 1, PM_REGION_MISUSED);
}

static void a_reset_keeps_an_open_region_open(void **state)
{
    struct pm_region *region = ((struct pm_page *)*state)->regions;

    pm_region_apply(region, PM_REGION_BEGIN, AT(10, 10));
    pm_region_apply(region, PM_REGION_RESET, AT(50, 30));
    assert_state(read_at(region, AT(57, 32)), 7, 2, 1, PM_REGION_OPEN);
    pm_region_apply(region, PM_REGION_END, AT(60, 35));
    pm_region_apply(region, PM_REGION_RESET, AT(70, 40));
    assert_state(read_at(region, AT(99, 50)), 0, 0, 0, 0);
}

static void an_interval_includes_the_instance_that_was_open_at_its_start(void **state)
{
    struct pm_region *region = ((struct pm_page *)*state)->regions;

    pm_region_apply(region, PM_REGION_BEGIN, AT(0, 0));
    pm_region_apply(region, PM_REGION_END, AT(5, 5));
    pm_region_apply(region, PM_REGION_BEGIN, AT(10, 10));
    struct pm_region_state start = read_at(region, AT(30, 20));
    pm_region_apply(region, PM_REGION_END, AT(40, 26));
    pm_region_apply(region, PM_REGION_BEGIN, AT(50, 30));
    pm_region_apply(region, PM_REGION_END, AT(53, 31));
    assert_state(pm_region_since(read_at(region, AT(99, 50)), &start), 13, 7, 2, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        page_test(instances_add_up_and_an_open_one_counts_until_now),
        page_test(nested_instances_count_their_time_once),
        page_test(an_end_without_a_begin_only_leaves_a_mark),
        page_test(a_reset_keeps_an_open_region_open),
        page_test(an_interval_includes_the_instance_that_was_open_at_its_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
