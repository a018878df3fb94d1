#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "lib/model/pack.h"
#include "reporter/report/merge.h"
#include "reporter/report/render.h"
#include "reporter/report/report.h"
#include "tests/unit/synthetic.h"

#include "reporter/analysis/analysis.h"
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
    assert_true(pm_summary_is_valid(summary));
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
    assert_int_equal(summary->regions.region[1].sum.useful.ranks, world / 2);
    assert_near(summary->regions.region[1].sum.node_max, 0.25, 1e-9);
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

static void packing_keeps_every_pattern_of_words(void **state)
{
    (void)state;
    for (unsigned pattern = 0; pattern < 256; pattern++) {
        uint64_t words[8], copy[9];
        char unaligned[1 + PM_PACKED_MAX(sizeof words)];
        size_t size;

        for (int i = 0; i < 8; i++)
            words[i] = pattern >> i & 1 ? UINT64_C(1) << 9 * i : 0;
        void *packed = pm_pack(words, sizeof words, &size);
        assert_in_range(size, 1, PM_PACKED_MAX(sizeof words));
        memcpy(unaligned + 1, packed, size);
        memset(copy, 0xff, sizeof copy);
        assert_int_equal(pm_unpack(unaligned + 1, size, copy, sizeof words), 0);
        assert_memory_equal(copy, words, sizeof words);
        assert_int_equal(pm_unpack(packed, size, copy, sizeof words + 8), -1);
        assert_int_equal(pm_unpack(packed, size, copy, sizeof words - 8), -1);
        for (size_t cut = 0; cut < size; cut++)
            assert_int_equal(pm_unpack(packed, cut, copy, sizeof words), -1);
        free(packed);
    }
}

/* Each rank is a node, works and then waits. Every node runs a little longer than the one before,
 * so that each merge rescales all that has been merged. */
static void nodes_of_different_lengths_merge(void **state)
{
    enum { WORLD = 3000 };
    static struct pm_page page;
    static struct pm_summary together, merged, node;
    const struct pm_page *pages[] = {&page};
    const double longest = 2 + (WORLD - 1) * 1e-3;

    (void)state;
    assert_false(pm_summary_is_valid(&merged));
    for (int rank = 0; rank < WORLD; rank++) {
        synthetic_page(&page, rank, WORLD, rank);
        page.elapsed += 2000ULL * rank;
        page.lanes[0].mpi += 2000ULL * rank;
        page.marks[0] = (struct pm_marks){.shift = 15, .count = PM_MARKS};
        for (int i = 0; i < PM_MARKS; i++)
            page.marks[0].useful[i] =
                (uint64_t)fmin((i + 1) << 15, 1000 * synthetic_useful_ms(rank, WORLD));
        pm_summary_add_node(&together, pages, 1, 0, longest);
        memset(&node, 0, sizeof node);
        pm_summary_add_node(&node, pages, 1, 0, pm_page_elapsed(&page, 0));
        assert_true(pm_summary_is_valid(&node) && pm_summary_can_merge(&merged, &node));
        pm_summary_merge(&merged, &node);
    }
    assert_true(pm_summary_is_valid(&merged));
    assert_false(pm_summary_can_merge(&merged, &node));
    assert_near(merged.totals.longest, longest, 1e-9);
    assert_memory_equal(merged.totals.quantile_bins, together.totals.quantile_bins,
                        sizeof merged.totals.quantile_bins);
    double sum = 0;
    for (int i = 0; i < PM_BINS; i++) {
        sum += merged.totals.bin_sum[i];
        assert_near(merged.totals.bin_sum[i], together.totals.bin_sum[i],
                    0.05 * WORLD * longest / PM_BINS);
        assert_true(merged.totals.bin_max[i] <= longest / PM_BINS * (1 + 1e-9));
    }
    assert_near(sum, together.totals.global.useful.sum, 1e-6);
}

/* Past PM_RANK_ROWS ranks a report's rows are groups, from which the quantiles do not follow. */
static void parts_of_a_large_run_merge_into_the_whole(void **state)
{
    enum { NODES = 30, WORLD = NODES * RANKS_PER_NODE };
    static const char *const keys[] = {
        "status", "regions", "per_rank", "per_node", "useful_quantiles_s", "calls", "sites"};
    struct pm_merge *merge = pm_merge_create();
    struct pm_error error;
    int depth;

    (void)state;
    for (int node = 0; node < NODES; node++) {
        struct pm_summary *summary = synthetic_reduce(WORLD, node, node + 1, true, &depth);
        json_t *part = pm_render_report(summary, 1, NULL);
        assert_int_equal(pm_merge_add(merge, part, &error), 0);
        json_decref(part);
        free(summary);
    }
    struct pm_summary *summary = synthetic_reduce(WORLD, 0, NODES, true, &depth);
    json_t *merged = pm_merge_finish(merge), *whole = pm_render_report(summary, 1, NULL);
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const size_t flags = JSON_ENCODE_ANY | JSON_SORT_KEYS | JSON_REAL_PRECISION(9);
        char *got = json_dumps(json_object_get(merged, keys[i]), flags);
        char *wanted = json_dumps(json_object_get(whole, keys[i]), flags);
        assert_string_equal(got, wanted);
        free(got);
        free(wanted);
    }
    json_decref(merged);
    json_decref(whole);
    free(summary);
    pm_merge_destroy(merge);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_for_each_rank),
        cmocka_unit_test(groups_of_ranks_and_nodes),
        cmocka_unit_test(an_hour_in_one_call_is_mpi_time),
        cmocka_unit_test(the_largest_report_is_under_two_mebibytes),
        cmocka_unit_test(packing_keeps_every_pattern_of_words),
        cmocka_unit_test(nodes_of_different_lengths_merge),
        cmocka_unit_test(parts_of_a_large_run_merge_into_the_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
