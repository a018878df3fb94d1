/* Shares made-up readings of the kernel's counts out between MPI and the time outside. A tick is a
 * nanosecond. */
#include <math.h>
#include <string.h>

#include "lib/model/metrics.h"
#include "lib/pages/proc.h"
#include "tests/unit/blank_page.h"

#define MS UINT64_C(1000000)

static struct pm_activity activity;

/* What happens between two readings, in milliseconds. */
struct step {
    double outside, in_mpi, cpu, kernel, queued, others;
    int sleeps, calls, bytes, sent;
    bool mpi_sleeps;
};

static void take(struct step step)
{
    struct pm_usage usage = activity.last;
    struct pm_activity_hints hints = {1, usage.at, step.mpi_sleeps, false};

    usage.at.elapsed += (uint64_t)((step.outside + step.in_mpi) * MS);
    usage.at.useful += (uint64_t)(step.outside * MS);
    usage.cpu_ns += (uint64_t)(step.cpu * MS);
    usage.process_ns += (uint64_t)((step.cpu + step.others) * MS);
    usage.kernel_ns += (uint64_t)(step.kernel * MS);
    usage.queued_ns += (uint64_t)(step.queued * MS);
    usage.sleeps += step.sleeps;
    usage.io.calls[PM_IO_WRITES] += step.calls;
    usage.io.calls[PM_IO_WRITTEN_BYTES] += step.bytes;
    usage.io.sent += step.sent;
    pm_activity_add(&activity, &usage, &hints);
}

static double ms_of(enum pm_activity_total total)
{
    return (double)activity.totals[total] / MS;
}

static void one_interval_is_shared_out_by_its_evidence(void **state)
{
    static const struct {
        struct step step;
        double blocked, runnable, file_wait, kernel, file_kernel;
    } cases[] = {
        {{.outside = 40, .in_mpi = 1, .cpu = 41}, .blocked = 0},
        {{.outside = 40, .in_mpi = 1, .cpu = 11, .sleeps = 1}, .blocked = 30},
        {{.outside = 1, .in_mpi = 40, .cpu = 2, .sleeps = 1}, .blocked = 0},
        /* Both sides could hold the sleep. */
        {{.outside = 2, .in_mpi = 2, .cpu = 3, .sleeps = 1}, .blocked = 1},
        {{.outside = 2, .in_mpi = 2, .cpu = 3, .sleeps = 1, .mpi_sleeps = true}, .blocked = 0},
        {{.outside = 40, .cpu = 10, .queued = 20, .sleeps = 1}, .blocked = 10, .runnable = 20},
        {{.outside = 1, .in_mpi = 8, .cpu = 5, .queued = 4}, .runnable = 0},
        /* A hypervisor takes the core without any switch. */
        {{.outside = 30, .in_mpi = 10, .cpu = 20}, .runnable = 15},
        {{.outside = 40, .cpu = 10, .others = 25, .sleeps = 1}, .blocked = 5},
        /* A line of log beside a sleep, and the same line with an fsync. */
        {{.outside = 40, .sleeps = 1, .calls = 1, .sent = 4096}, .blocked = 40},
        {{.outside = 40, .sleeps = 2, .calls = 1, .sent = 4096}, .blocked = 40, .file_wait = 40},
        /* Reads from a file system that counts no storage. */
        {{.outside = 9, .sleeps = 9, .calls = 9, .bytes = 9 << 12}, .blocked = 9, .file_wait = 9},
        {{.outside = 40, .cpu = 40, .kernel = 20}, .kernel = 20},
        {{.outside = 40, .cpu = 40, .kernel = 20, .calls = 8, .bytes = 1 << 23},
         .kernel = 20,
         .file_kernel = 20},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        memset(&activity, 0, sizeof activity);
        take(cases[i].step);
        assert_float_equal(ms_of(PM_ACTIVITY_BLOCKED), cases[i].blocked, 1e-3);
        assert_float_equal(ms_of(PM_ACTIVITY_RUNNABLE), cases[i].runnable, 1e-3);
        assert_float_equal(ms_of(PM_ACTIVITY_FILE_WAIT), cases[i].file_wait, 1e-3);
        assert_float_equal(ms_of(PM_ACTIVITY_KERNEL), cases[i].kernel, 1e-3);
        assert_float_equal(ms_of(PM_ACTIVITY_FILE_KERNEL), cases[i].file_kernel, 1e-3);
    }
}

/* MPI spends a quarter of the time in writev, which every fourth tick of the scheduler sees. */
static void a_network_in_the_kernel_is_no_file_io(void **state)
{
    (void)state;
    memset(&activity, 0, sizeof activity);
    for (int i = 1; i <= 1000; i++)
        take((struct step){3, 1, 4, i % 4 ? 0 : 4, .calls = 100, .bytes = 1 << 20});
    assert_float_equal(ms_of(PM_ACTIVITY_FILE_KERNEL), 0, 1e-3);
}

static void threads_are_told_from_a_stranger(void **state)
{
    static const struct {
        struct step step;
        int threads;
    } cases[] = {
        {{.outside = 40, .cpu = 40, .others = 2}, 1},
        {{.outside = 40, .cpu = 10, .queued = 30}, 1},
        {{.outside = 40, .cpu = 10, .queued = 30, .others = 30}, 4},
        {{.outside = 40, .cpu = 40, .others = 120}, 4},
        {{.outside = 40, .cpu = 20, .queued = 20, .others = 60}, 4},
        {{.outside = 40, .others = 80, .sleeps = 1}, 2},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        memset(&activity, 0, sizeof activity);
        take(cases[i].step);
        assert_int_equal(pm_activity_threads(&activity), cases[i].threads);
    }
}

/* Half of the run is a sleep in serial code, and in the other half all four threads compute. */
static void a_sleep_in_serial_code_is_lost_once(void **state)
{
    struct pm_metric_inputs in = pm_basic_inputs(8, 8, 8);
    double metrics[PM_METRICS];

    (void)state;
    in.threads = 4;
    in.thread_useful = in.thread_offered = 5;
    in.outside = (struct pm_outside){{[PM_OUTSIDE_COMPUTING] = 4, [PM_OUTSIDE_BLOCKED] = 4}};
    pm_metrics_compute(&in, metrics);
    assert_float_equal(metrics[PM_PARALLEL] * metrics[PM_COMPUTING], 0.5, 1e-6);
    assert_float_equal(metrics[PM_COMPUTING_SLEEP], metrics[PM_COMPUTING], 1e-6);
}

static void only_the_kernels_own_text_is_read(void **state)
{
    const char *text = "rchar: 900\nwchar: 2\nsyscr: 30\nsyscw: 4\nread_bytes: 5\nwrite_bytes: 6\n"
                       "cancelled_write_bytes: 7\n";
    struct pm_io_counts own = {.calls = {800, 0, 10}}, io;
    struct pm_schedstat stat;

    (void)state;
    assert_true(pm_parse_io(text, &own, &io));
    assert_memory_equal(&io, (&(struct pm_io_counts){{100, 2, 20, 4}, 5, 6}), sizeof io);
    assert_false(pm_parse_io("rchar: 900\n", &own, &io));
    assert_true(pm_parse_schedstat("11 22 33\n", &stat) && stat.queued_ns == 22);
    assert_false(pm_parse_schedstat("0 0 0\n", &stat));
    assert_false(pm_parse_schedstat("", &stat));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        page_test(one_interval_is_shared_out_by_its_evidence),
        page_test(a_network_in_the_kernel_is_no_file_io),
        page_test(threads_are_told_from_a_stranger),
        page_test(a_sleep_in_serial_code_is_lost_once),
        page_test(only_the_kernels_own_text_is_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
