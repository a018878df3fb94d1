/* The choice of the thread that does a rank's work, with a made-up clock and kernel. */
#include <string.h>

#include "lib/monitor/count/lead.h"
#include "tests/unit/blank_page.h"

enum { START = 1000, THREADS = 3, FIRST = 0, SECOND = 1, THIRD = 2 };
enum activity { SLEEP, WORK, MPI }; /* MPI spins */

static struct {
    struct pm_page *page;
    struct pm_leads leads;
    uint64_t now;
    int64_t cpu[THREADS];
    enum activity doing[THREADS];
    bool joined[THREADS];
} rank;

static int64_t cpu_ns(struct pm_task task)
{
    return rank.cpu[task.tid];
}

static bool is_asleep(struct pm_task task)
{
    return rank.doing[task.tid] == SLEEP;
}

static void checkpoint(int thread)
{
    if (!rank.joined[thread])
        pm_leads_join(&rank.leads, thread, (struct pm_task){.tid = thread}, rank.now);
    rank.joined[thread] = true;
    pm_leads_review(&rank.leads, thread, rank.now);
}

static void start(struct pm_page *page)
{
    rank = (__typeof__(rank)){.page = page, .now = START, .doing = {WORK}};
    page->ns_per_tick = 1;
    pm_leads_start(&rank.leads, page);
    rank.leads.cpu_ns = cpu_ns;
    rank.leads.is_asleep = is_asleep;
    checkpoint(FIRST);
}

/* The threads do this for a time. Each has a checkpoint at both ends of a call. */
static void pass(uint64_t ticks, enum activity first, enum activity second, enum activity third)
{
    const enum activity next[THREADS] = {first, second, third};

    for (int i = 0; i < THREADS; i++) {
        if ((rank.doing[i] == MPI) != (next[i] == MPI)) {
            checkpoint(i);
            pm_toggle_watch(&rank.page->lanes[i], rank.now);
        }
        rank.doing[i] = next[i];
    }
    for (int i = 0; i < THREADS; i++)
        rank.cpu[i] += next[i] == SLEEP ? 0 : (int64_t)ticks;
    rank.now += ticks;
}

static uint64_t waiting(void)
{
    return pm_page_mpi(rank.page, rank.now);
}

static void a_thread_leads_while_the_first_waits_for_it_to_end(void **state)
{
    start(*state);
    pass(5000, WORK, SLEEP, SLEEP);
    for (int step = 0; step < 10; step++) {
        pass(100, SLEEP, WORK, SLEEP);
        pass(70, SLEEP, MPI, SLEEP);
        assert_int_equal(waiting(), 70 * (step + 1)); /* also in the call, as for a hung run */
    }
    pass(0, SLEEP, SLEEP, SLEEP);
    pm_leads_leave(&rank.leads, SECOND);
    pass(30, MPI, SLEEP, SLEEP);

    assert_int_equal(pm_page_lead(rank.page), FIRST);
    assert_int_equal(waiting(), 730);
}

static void a_call_counts_that_began_before_the_first_thread_slept(void **state)
{
    start(*state);
    pass(10, WORK, MPI, SLEEP);
    pass(500, SLEEP, MPI, SLEEP);
    pass(0, SLEEP, WORK, SLEEP);
    assert_int_equal(waiting(), 500);
}

static void a_thread_that_communicates_for_the_first_one_leads(void **state)
{
    start(*state);
    for (int step = 0; step < 10; step++) {
        pass(1000, WORK, SLEEP, SLEEP);
        pass(300, SLEEP, MPI, SLEEP);
        pass(0, SLEEP, SLEEP, SLEEP);
    }
    assert_int_equal(waiting(), 3000);
}

static void a_listener_does_not_lead_beside_work(void **state)
{
    start(*state);
    for (int step = 0; step < 10; step++) {
        pass(1000, WORK, MPI, SLEEP);
        pass(1, WORK, WORK, SLEEP);
        pass(200, MPI, MPI, SLEEP);
    }
    assert_int_equal(waiting(), 2000);
    assert_int_equal(rank.page->other_leads, 0);
}

static void a_listener_gives_the_lead_back_with_its_waiting(void **state)
{
    for (int first_calls = 0; first_calls < 2; first_calls++) {
        memset(*state, 0, sizeof(struct pm_page));
        start(*state);
        pass(100, SLEEP, MPI, SLEEP);
        assert_int_equal(pm_page_lead(rank.page), SECOND);
        pass(1000, WORK, MPI, SLEEP);
        pass(40, first_calls ? MPI : WORK, MPI, SLEEP);
        pass(1, WORK, WORK, SLEEP);
        pass(100, SLEEP, MPI, SLEEP);
        pass(1, SLEEP, WORK, SLEEP);

        assert_int_equal(pm_page_lead(rank.page), FIRST);
        assert_int_equal(waiting(), first_calls ? 40 : 0);
    }
}

static void a_worker_takes_the_lead_from_a_listener(void **state)
{
    start(*state);
    pass(10, SLEEP, MPI, MPI);
    for (int step = 0; step < 10; step++) {
        pass(1000, SLEEP, MPI, WORK);
        pass(200, SLEEP, MPI, MPI);
    }
    assert_int_equal(pm_page_lead(rank.page), THIRD);
    assert_in_range(waiting(), 2000, 2010);
}

static void openmp_teams_keep_their_leader(void **state)
{
    start(*state);
    rank.page->omp_threads = 2;
    pass(100, SLEEP, MPI, SLEEP);
    pass(100, SLEEP, WORK, SLEEP);
    assert_int_equal(waiting(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        page_test(a_thread_leads_while_the_first_waits_for_it_to_end),
        page_test(a_call_counts_that_began_before_the_first_thread_slept),
        page_test(a_thread_that_communicates_for_the_first_one_leads),
        page_test(a_listener_does_not_lead_beside_work),
        page_test(a_listener_gives_the_lead_back_with_its_waiting),
        page_test(a_worker_takes_the_lead_from_a_listener),
        page_test(openmp_teams_keep_their_leader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
