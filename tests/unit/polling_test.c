/* The state machine for polls, driven as the wrappers drive it, on a made-up clock of 1 ns a tick.
 */
#include "lib/monitor/count/polling.h"
#include "tests/unit/blank_page.h"

enum { POLL = 30, SPIN = 5, US = 1000, MS = 1000000, MANY = 2000000 };

static struct thread {
    struct pm_poll_config config;
    struct pm_polling polling;
    struct pm_lane *lane;
    bool interpreted;
    uint64_t tick; /* nanoseconds for each step of the counter */
    uint64_t now, off_core, sleeps;
    uint64_t mpi, batches; /* ticks that were counted as MPI time */
} t;

static struct pm_cpu_usage made_up_usage(void)
{
    return (struct pm_cpu_usage){(int64_t)t.now, (int64_t)(t.now - t.off_core), (int64_t)t.sleeps};
}

static void start_with_tick(struct pm_page *page, uint64_t tick)
{
    t = (struct thread){
        .config = pm_poll_config((double)tick, 1, 0), .lane = page->lanes, .tick = tick};
    t.config.read_usage = made_up_usage;
    t.lane->gaps = (struct pm_gaps){0};
}

static void start(struct pm_page *page)
{
    start_with_tick(page, 1);
}

static void poll_once(uint64_t gap, uint64_t length, bool found)
{
    uint64_t before = t.now / t.tick;

    t.now += gap;
    if (!t.polling.left) {
        t.mpi += pm_polling_begin_batch(&t.polling, &t.config, t.lane, t.now / t.tick,
                                        t.now / t.tick - before, t.interpreted);
        t.batches++;
    }
    t.now += length;
    if (!--t.polling.left || found)
        t.mpi += pm_polling_end_batch(&t.polling, &t.config, t.lane, t.now / t.tick,
                                      found ? PM_POLL_FOUND : PM_POLL_FAILED);
}

static void poll(int polls, uint64_t gap)
{
    for (int i = 0; i < polls; i++)
        poll_once(gap, POLL, false);
}

static void spin_into_batch(void)
{
    do
        poll(1, SPIN);
    while (t.polling.left < 50);
}

static void spin_into_gap(void)
{
    do
        poll(1, SPIN);
    while (t.polling.left);
}

static uint64_t useful(void)
{
    poll_once(0, 0, true);
    return t.now - t.mpi * t.tick;
}

static void assert_useful_share(double share, double tolerance)
{
    uint64_t ticks = useful();

    assert_float_equal((double)ticks / (double)t.now, share, tolerance);
}

static void a_spin_is_all_waiting_and_mostly_untimed(void **state)
{
    start(*state);
    poll(MANY, SPIN);
    assert_int_equal(t.lane->polling_since, SPIN);
    assert_in_range(t.lane->polled, t.now - 10 * US, t.now);
    assert_in_range(t.batches, MANY / 256, MANY / 100);

    assert_int_equal(useful(), SPIN); /* before the first poll */
    assert_int_equal(t.lane->polled, 0);
    assert_int_equal(t.lane->untimed_polls + t.batches, MANY + 1);
    assert_in_range(t.lane->gaps.idle, (MANY - 1000) * SPIN, MANY * SPIN);
    assert_int_equal(t.lane->gaps.work + t.lane->gaps.unclear, 0);
}

/* There, no part of the wrappers' code overlaps with the program's. */
static void on_a_slow_core_a_spin_is_still_waiting_and_work_is_still_found(void **state)
{
    enum { EMPTY = 120, WORK = 500 };

    for (uint64_t work = 0; work <= WORK; work += WORK) {
        start(*state);
        t.config = pm_poll_config(1, 1, EMPTY);
        t.config.read_usage = made_up_usage;
        poll(MANY, EMPTY + SPIN + work);
        assert_useful_share((double)work / (double)(work + EMPTY + SPIN + POLL),
                            work ? 0.11 : 0.001);
    }
}

static void work_between_polls_is_useful_whatever_its_length(void **state)
{
    for (uint64_t work = 50; work < 10 * MS; work *= 3) {
        start(*state);
        poll(10000, work);
        assert_int_equal(t.lane->polled, 0);
        assert_useful_share((double)work / (double)(work + POLL), 0.001);
        assert_float_equal((double)t.lane->gaps.work / (double)work, 10000, 20);
    }
}

static void work_in_every_nth_gap_is_found_by_sampling(void **state)
{
    static const uint64_t cases[][2] = {{2, 60},      {3, 500},       {16, 2 * US},
                                        {64, 5 * US}, {256, 20 * US}, {1000, 80 * US}};

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint64_t every = cases[i][0], work = cases[i][1];
        start(*state);
        for (uint64_t done = 0; done < 4 * MANY; done += every) {
            poll(1, work);
            poll((int)every - 1, SPIN);
        }
        assert_useful_share((double)work / (double)(work + every * (POLL + SPIN) - SPIN), 0.07);
    }
}

/* The one long gap is much of its series, and so of the mean poll that sizes the batches. */
static void one_piece_of_work_in_each_short_series_is_found(void **state)
{
    start(*state);
    for (int series = 0; series < 40000; series++) {
        poll(300 + series % 97, SPIN);
        poll(1, 20 * US);
        poll(300, SPIN);
        poll_once(SPIN, POLL, true);
    }
    assert_useful_share(20.0 * US / (20 * US + 650 * (POLL + SPIN)), 0.07);
}

static void a_gap_that_may_be_either_is_waiting_and_is_reported(void **state)
{
    static const uint64_t gaps[] = {30, 300, 1300}; /* all but the first are an interpreter's */

    for (size_t i = 0; i < sizeof gaps / sizeof *gaps; i++) {
        start(*state);
        t.interpreted = i > 0;
        poll(10000, gaps[i]);
        assert_int_equal(useful(), gaps[i]);
        assert_in_range(t.lane->gaps.unclear / gaps[i], 9990, 10000);
    }
    start(*state);
    t.interpreted = true;
    poll(10000, 3 * US);
    assert_useful_share(0.99, 0.001);
}

/* As in a virtual machine, where a timer interrupt can outlast several batches. */
static void slow_interrupts_are_no_work(void **state)
{
    start(*state);
    for (int i = 0; i < 200; i++) {
        poll(100000 + i % 97, SPIN);
        poll(1, 70 * US);
    }
    assert_useful_share(0, 0.005);
}

static void interrupts_do_not_turn_a_spin_into_work(void **state)
{
    start(*state);
    for (int i = 0; i < 2000; i++) {
        poll(10000 + i % 97, SPIN);
        poll(1, 5 * US);
    }
    assert_useful_share(0, 0.002);
}

static void long_work_inside_a_batch_is_useful(void **state)
{
    start(*state);
    spin_into_batch();
    poll(1, 3 * MS);
    spin_into_gap();
    assert_in_range(useful(), 3 * MS - US, 3 * MS + US);
}

static void work_before_another_call_is_useful(void **state)
{
    start(*state);
    spin_into_batch();
    t.now += 10 * US;
    t.mpi += pm_polling_end_batch(&t.polling, &t.config, t.lane, t.now, PM_OTHER_CALL);
    assert_int_equal(t.polling.state, PM_POLL_IDLE);
    assert_in_range(useful(), 10 * US - 100, 10 * US + 100);
}

static void slow_polls_are_waiting_but_for_the_first(void **state)
{
    start(*state);
    for (int i = 0; i < 100; i++) {
        poll(20000, SPIN);
        poll_once(SPIN, 200 * US, i % 2);
    }
    assert_in_range(useful(), 0, 210 * US);

    uint64_t batches = t.batches;
    poll(10 * MANY, SPIN); /* and timing every poll ends when they do */
    assert_in_range(t.batches - batches, 1, MANY / 3);
}

static void time_off_the_core_is_waiting_unless_the_thread_slept(void **state)
{
    for (int choice = 0; choice < 4; choice++) {
        bool in_batch = choice % 2, sleeps = choice / 2;
        start(*state);
        poll(10000, SPIN);
        (in_batch ? spin_into_batch : spin_into_gap)();
        t.off_core += 4 * MS;
        t.sleeps += sleeps;
        poll(1, 4 * MS);
        spin_into_gap();
        assert_int_equal((useful() + US) / MS, sleeps ? 4 : 0);
    }
}

static void time_off_the_core_between_pieces_of_work_is_shared_out(void **state)
{
    start(*state);
    do
        poll(1, 3 * POLL);
    while (t.polling.left < 30);
    t.off_core += 4 * MS;
    poll(1, 4 * MS);
    assert_useful_share(0.75, 0.02);
    assert_int_equal(t.polling.exact_until, 0);
}

static void a_counter_of_25_mhz_tells_a_spin_from_work(void **state)
{
    start_with_tick(*state, 40);
    poll(MANY, SPIN + 2);
    assert_useful_share(0, 0.001);
    for (uint64_t work = 53; work < 200; work += 40) {
        start_with_tick(*state, 40);
        poll(MANY, work);
        assert_useful_share((double)work / (double)(work + POLL), 0.03);
    }
}

/* The kernel's clock counts nanoseconds, but steps only when the counter does. */
static void a_gap_that_holds_two_steps_of_a_coarse_clock_is_no_work_by_itself(void **state)
{
    enum { STEP = 40 };

    start(*state);
    t.config = pm_poll_config(1, STEP, 0);
    t.config.read_usage = made_up_usage;
    t.config.time_every_poll = true;
    for (int i = 0; i < 1000; i++) {
        poll(3, 0);
        poll(1, 2 * STEP);
    }
    assert_int_equal(t.lane->gaps.work, 0);
    poll(1, 3 * STEP);
    assert_int_equal(t.lane->gaps.work, 3 * STEP);
}

static void a_trace_has_every_poll_timed(void **state)
{
    start(*state);
    t.config.time_every_poll = true;
    poll(10000, SPIN);
    assert_int_equal(t.batches, 10000);
    assert_int_equal(useful(), SPIN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        page_test(a_spin_is_all_waiting_and_mostly_untimed),
        page_test(on_a_slow_core_a_spin_is_still_waiting_and_work_is_still_found),
        page_test(work_between_polls_is_useful_whatever_its_length),
        page_test(work_in_every_nth_gap_is_found_by_sampling),
        page_test(one_piece_of_work_in_each_short_series_is_found),
        page_test(a_gap_that_may_be_either_is_waiting_and_is_reported),
        page_test(slow_interrupts_are_no_work),
        page_test(interrupts_do_not_turn_a_spin_into_work),
        page_test(long_work_inside_a_batch_is_useful),
        page_test(work_before_another_call_is_useful),
        page_test(slow_polls_are_waiting_but_for_the_first),
        page_test(time_off_the_core_is_waiting_unless_the_thread_slept),
        page_test(time_off_the_core_between_pieces_of_work_is_shared_out),
        page_test(a_counter_of_25_mhz_tells_a_spin_from_work),
        page_test(a_gap_that_holds_two_steps_of_a_coarse_clock_is_no_work_by_itself),
        page_test(a_trace_has_every_poll_timed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
