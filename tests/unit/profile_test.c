/* From made-up stacks through the tree, the reduction and the reporter, at scales that no test can
 * run. The modules do not exist, so functions are named by their addresses. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "lib/profile/gather.h"
#include "lib/profile/tree.h"
#include "reporter/base/file.h"
#include "reporter/base/json.h"
#include "reporter/profile/profile.h"

enum { BYTES = 1600000, MAIN = 0x100, SOLVE = 0x200, EXTRA = 0x300 };

static struct pm_tree tree;
static _Alignas(8) char record[BYTES], mine[PM_GATHER_BYTES], merged[PM_GATHER_BYTES];

static void start(int rank, size_t size)
{
    memset(&tree, 0, sizeof tree);
    pm_tree_start(&tree, memset(record, 0, size), size, 256);
    tree.profile->rank = rank;
    tree.profile->threads = 1;
    tree.profile->period_ns = 1000000;
    tree.profile->magic = PM_PROFILE_MAGIC;
}

static struct pm_frame frame(uint32_t function, uint32_t within, uint16_t flags)
{
    return (struct pm_frame){function + within, function, pm_tree_module(&tree, "/no/app"), flags};
}

static void sample(uint32_t function, uint16_t flags, int times)
{
    for (int i = 0; i < times; i++)
        pm_tree_count(&tree, (struct pm_frame[]){frame(function, i % 16, flags), frame(MAIN, 1, 0)},
                      2);
}

static void sample_at_random(int times)
{
    unsigned seed = 1;

    for (int i = 0; i < times; i++) {
        struct pm_frame stack[6] = {[5] = frame(MAIN, 1, 0)};

        for (int depth = 0; depth < 5; depth++)
            stack[depth] = frame(0x1000 + rand_r(&seed) % 2000 * 64, rand_r(&seed) % 64,
                                 depth == 0 && i % 4 == 0 ? PM_FRAME_MPI : 0);
        pm_tree_count(&tree, stack, 6);
    }
}

static json_t *attached(const void *data, size_t size)
{
    char folder[] = "/tmp/popmeter-test-XXXXXX", path[64];
    json_t *report = json_object();
    struct pm_error error;

    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/%s", folder, PM_PROFILE_GATHERED);
    assert_int_equal(pm_file_replace(path, data, size, 0600, &error), 0);
    pm_profile_attach(report, folder);
    unlink(path);
    rmdir(folder);
    return report;
}

static long samples(const json_t *object, const char *seconds)
{
    return (long)(pm_json_number(object, seconds) * 1000 + 0.5);
}

static json_t *first(const json_t *object, const char *path)
{
    return json_array_get(pm_json_get(object, path), 0);
}

static void assert_nothing_is_lost(const json_t *report, long useful, long mpi)
{
    json_int_t sum = 0;
    json_t *row;
    size_t index;

    json_array_foreach(pm_json_get(report, "profile.tree"), index, row)
    {
        assert_true(json_integer_value(json_array_get(row, 0)) < (json_int_t)index);
        sum += json_integer_value(json_array_get(row, 2));
    }
    assert_int_equal(sum, useful + mpi);
    assert_int_equal(samples(report, "profile.useful_s"), useful);
    assert_int_equal(samples(report, "profile.mpi_s"), mpi);
    assert_in_range(json_dumpb(report, NULL, 0, JSON_COMPACT), 1, 600 << 10);
}

static void a_full_tree_and_a_shrunk_one_keep_every_sample(void **state)
{
    (void)state;
    start(0, BYTES);
    sample(SOLVE, 0, 5000);
    sample_at_random(80000);
    assert_in_range(tree.profile->nodes, PM_PROFILE_NODES / 8 * 7, PM_PROFILE_NODES);

    assert_int_equal(pm_tree_shrink(tree.profile, memset(mine, 0, 8192), 8192), 0);
    json_t *reports[] = {attached(record, BYTES), attached(mine, 8192)};
    for (int i = 0; i < 2; i++) {
        json_t *hottest = json_array_get(pm_json_get(reports[i], "profile.functions"), 0);

        for (int row = 1; !pm_json_text_is(hottest, "name", "[app+0x200]") && row < 3; row++)
            hottest = json_array_get(pm_json_get(reports[i], "profile.functions"), row);
        assert_int_equal(samples(hottest, "self_s"), 5000);
        assert_nothing_is_lost(reports[i], 65000, 20000);
        json_decref(reports[i]);
    }
}

static void recursion_counts_once(void **state)
{
    (void)state;
    start(0, 4096);
    struct pm_frame again = frame(SOLVE, 1, 0);
    pm_tree_count(&tree, (struct pm_frame[]){again, again, again, frame(MAIN, 1, 0)}, 4);

    json_t *report = attached(record, 4096), *solve = first(report, "profile.functions");
    assert_int_equal(samples(solve, "total_s"), 1);
    assert_int_equal(json_array_size(json_object_get(solve, "callers")), 2);
    assert_float_equal(json_real_value(json_array_get(first(solve, "callees"), 1)), 0.001, 1e-9);
    json_decref(report);
}

static void the_busiest_of_100000_ranks_is_never_left_out(void **state)
{
    enum { RANKS = 100000, BUSIEST = 77777 };

    (void)state;
    for (int rank = 77616; rank < 77616 + 196; rank++) { /* its group is enough to merge */
        start(rank, 4096);
        sample(SOLVE, 0, 500);
        sample(EXTRA, rank == BUSIEST ? 0 : PM_FRAME_MPI, 200);
        pm_gather_fill(memset(mine, 0, sizeof mine), tree.profile, RANKS);
        pm_gather_merge(merged, mine);
    }
    json_t *report = attached(merged, pm_gather_pack(merged));
    json_t *culprit = first(report, "profile.imbalance.functions");

    assert_int_equal(pm_json_number(report, "profile.ranks"), 2);
    assert_int_equal(pm_json_number(report, "profile.imbalance.rank"), BUSIEST);
    assert_int_equal(json_array_size(pm_json_get(report, "profile.imbalance.functions")), 1);
    assert_string_equal(pm_json_text(culprit, "name"), "[app+0x300]");
    assert_string_equal(json_string_value(first(culprit, "path")), "[app+0x100]");
    assert_int_equal(samples(culprit, "rank_s"), 200);
    json_decref(report);
}

static void the_report_of_512_ranks_stays_small(void **state)
{
    enum { SLOT = 8184 };

    (void)state;
    start(0, BYTES);
    for (uint32_t i = 0; i < 150; i++)
        sample(0x1000 + 64 * i, 0, 1000);
    assert_int_equal(pm_tree_shrink(tree.profile, memset(mine, 0, SLOT), SLOT), 0);
    for (size_t rank = 0; rank < PM_GATHER_RANKS; rank++)
        ((struct pm_profile *)memcpy(merged + rank * SLOT, mine, SLOT))->rank = (int)rank;

    json_t *report = attached(merged, (size_t)PM_GATHER_RANKS * SLOT);
    assert_nothing_is_lost(report, 150000L * PM_GATHER_RANKS, 0);
    assert_int_equal(json_array_size(pm_json_get(report, "profile.functions")), 151);
    assert_true(json_is_null(pm_json_get(report, "profile.imbalance")));
    json_decref(report);
}

static void a_damaged_record_gives_no_more_than_it_holds(void **state)
{
    unsigned seed = 2;
    int read = 0;

    (void)state;
    for (int i = 0; i < 300; i++) {
        start(0, 1200);
        sample(SOLVE, 0, 20);
        for (int flips = 0; flips < 8; flips++)
            record[rand_r(&seed) % 1200] ^= (char)(1 << rand_r(&seed) % 8);

        json_t *report = attached(record, i % 10 ? 1200 : i);
        assert_in_range(json_array_size(pm_json_get(report, "profile.tree")), 0, 50);
        read += json_object_size(report) > 0;
        json_decref(report);
    }
    assert_in_range(read, 100, 269);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_tree_and_a_shrunk_one_keep_every_sample),
        cmocka_unit_test(recursion_counts_once),
        cmocka_unit_test(the_busiest_of_100000_ranks_is_never_left_out),
        cmocka_unit_test(the_report_of_512_ranks_stays_small),
        cmocka_unit_test(a_damaged_record_gives_no_more_than_it_holds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
