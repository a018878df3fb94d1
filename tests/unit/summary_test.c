#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "reporter/finish/render.h"
#include "reporter/report/report.h"
#include "tests/unit/synthetic.h"

#include <cmocka.h>

#define assert_near(got, wanted, tolerance) assert_true(fabs((got) - (wanted)) <= (tolerance))

static void check_world(int world, bool in_turn)
{
    int nodes = world / RANKS_PER_NODE, depth;
    struct pm_summary *summary = synthetic_reduce(world, 0, nodes, in_turn, &depth);
    json_t *report = pm_render_report(summary, 1, NULL), *global = pm_report_global(report);
    double *node_sums = calloc(nodes, sizeof *node_sums), sum = 0, busiest = 0, ranks = 0;
    struct pm_error error;

    assert_non_null(node_sums);
    for (int rank = 0; rank < world; rank++) {
        double *node = &node_sums[in_turn ? rank % nodes : rank / RANKS_PER_NODE];
        sum += synthetic_useful_ms(rank, world) * 1e-3;
        *node += synthetic_useful_ms(rank, world) * 1e-3 / RANKS_PER_NODE;
        busiest = fmax(busiest, *node);
    }
    assert_near(pm_report_efficiency(global, PM_LOAD_BALANCE), sum / world / 1.9, 1e-6);
    assert_near(pm_report_efficiency(global, PM_COMMUNICATION), 0.95, 1e-6);
    assert_near(pm_report_efficiency(global, PM_LOAD_BALANCE_IN_NODE), busiest / 1.9, 1e-6);
    assert_near(pm_json_number(report, "useful_quantiles_s.p25"), 0.75, 0.005);
    assert_int_equal(summary->totals.slowest[0].rank, world / 3);
    assert_int_equal(summary->totals.calls[PM_MPI_Allreduce].count, 10L * world);
    assert_int_equal(summary->sites.site[0].ranks, world);
    assert_int_equal(summary->regions.count, 2);
    assert_int_equal(summary->regions.region[1].useful.ranks, world / 2);
    assert_near(summary->regions.region[1].node_max, 0.25, 1e-9);
    assert_int_equal(summary->totals.nodes, nodes);
    for (uint32_t i = 0; i < summary->totals.node_rows; i++)
        ranks += summary->totals.node_row[i].ranks;
    assert_int_equal(ranks, world);

    pm_report_conclude(report, NULL);
    assert_int_equal(pm_report_validate(report, &error), 0);
    assert_true(pm_json_text_is(report, "status", "complete"));
    free(node_sums);
    json_decref(report);
    free(summary);
}

static void a_row_for_each_rank(void **state)
{
    (void)state;
    check_world(1000, false);
}

static void groups_of_ranks_and_nodes(void **state)
{
    (void)state;
    check_world(40000, false);
    check_world(30000, true);
}

static void an_hour_in_one_call_is_mpi_time(void **state)
{
    static struct pm_page page;
    static struct pm_summary summary;
    const uint64_t start = 5000000, second = 1000000;

    (void)state;
    synthetic_page(&page, 0, 1, 0);
    page.phase = PM_RUNNING;
    page.elapsed = 2 * start + 1;
    page.lanes[0].entered = start + 10 * second;
    page.lanes[0].mpi = 2 * (start + 10 * second) + 1;
    page.lanes[0].key = 8192 * PM_CALLS_MAX + PM_MPI_Recv;
    page.ended = start + 3610 * second;
    pm_summary_add_node(&summary, &(const struct pm_page *){&page}, 1, UINT64_MAX / 4, 3610);

    assert_near(summary.totals.global.useful.sum, 10, 1e-6);
    assert_near(summary.totals.calls[PM_MPI_Recv].time, 3600, 1e-6);
    assert_int_equal(summary.rows[0].call, PM_MPI_Recv);
    assert_int_equal(summary.rows[0].state, PM_RANK_ENDED);
    assert_near(summary.totals.bin_sum[0], 10, 1e-6);
    assert_near(summary.totals.bin_sum[1], 0, 1e-6);
}

static void the_largest_report_is_under_two_mebibytes(void **state)
{
    static struct pm_page page;
    static struct pm_summary summary;

    (void)state;
    for (int rank = 0; rank < PM_RANK_ROWS; rank++) {
        synthetic_page(&page, rank, PM_RANK_ROWS, rank);
        memset(page.host, 'h', PM_HOST - 4);
        page.ns_per_tick = 1000.0 / 3;
        page.region_count = rank < 2 ? PM_REGIONS : 0;
        for (int i = 0; i < PM_REGIONS && rank < 2; i++) {
            snprintf(page.regions[i].name, PM_REGION_NAME, "%0127d", i);
            page.regions[i].states[0] = (struct pm_region_state){{999331, 777 + rank}, 3, 0, 0};
            page.sites[i] = (struct pm_site){PM_CALLS_MAX + PM_MPI_Neighbor_alltoallw, i, 0};
            page.lanes[0].counters[i] = (struct pm_counter){77777777, 999331, 331, 1ULL << 40, 0};
        }
        for (int i = 0; i < PM_LINKS; i++)
            page.lanes[0].peers[i] = (struct pm_peer){1000 + i, 1ULL << 40, 77777777, 1};
        pm_summary_add_node(&summary, &(const struct pm_page *){&page}, 1, 0, 2);
    }
    json_t *report = pm_render_report(&summary, 1, NULL);
    pm_report_conclude(report, NULL);
    char *text = pm_report_dump(report);
    /* Leaving room for each site's function, file and folder. */
    assert_in_range(strlen(text), 1 << 20, (2 << 20) - PM_SITES * 400);
    free(text);
    json_decref(report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_for_each_rank),
        cmocka_unit_test(groups_of_ranks_and_nodes),
        cmocka_unit_test(an_hour_in_one_call_is_mpi_time),
        cmocka_unit_test(the_largest_report_is_under_two_mebibytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
