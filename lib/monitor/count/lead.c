/* A thread takes the lead if the lead has ended, sleeps outside MPI, or has computed less than half
 * as much. Its time in MPI since its last review is then added to the rank's, as far as the
 * initializing thread did not compute meanwhile.
 *
 * A thread that only listens for messages can get the lead while the initializing thread sleeps. It
 * gives the lead back for good once the work goes on without it, and its waiting is taken back.
 */
#include "lib/monitor/count/lead.h"

enum { FIRST = 0 }; /* the initializing thread's lane */

static const double LISTENER_SHARE = 0.9; /* of its life, spent in MPI */

void pm_leads_start(struct pm_leads *leads, struct pm_page *page)
{
    leads->page = page;
    leads->cpu_ns = pm_task_cpu_ns;
    leads->is_asleep = pm_task_is_asleep;
}

static uint64_t mpi_time(const struct pm_leads *leads, unsigned lane, uint64_t now)
{
    return pm_watch_value(PM_LOAD(leads->page->lanes[lane].mpi), now);
}

static uint64_t cpu_time(const struct pm_leads *leads, unsigned lane)
{
    return (uint64_t)((double)leads->cpu_ns(leads->candidates[lane].task) /
                      leads->page->ns_per_tick);
}

static bool is_in_mpi(const struct pm_leads *leads, unsigned lane, uint64_t now)
{
    const struct pm_lane *own = &leads->page->lanes[lane];

    return PM_LOAD(own->mpi) & 1 || pm_lane_is_polling(leads->page, own, now);
}

static double mpi_share(const struct pm_leads *leads, unsigned lane, uint64_t now)
{
    const struct pm_candidate *thread = &leads->candidates[lane];
    uint64_t life = pm_excess(now, thread->joined) + 1;

    return (double)pm_least(mpi_time(leads, lane, now) - thread->mpi_at_join, life) / (double)life;
}

/* Its CPU time outside MPI, if MPI spins and the thread has had its core evenly. */
static double work(const struct pm_leads *leads, unsigned lane, uint64_t now)
{
    uint64_t before = leads->candidates[lane].cpu_at_join;

    return (lane == FIRST ? 0 : (double)before) +
           (double)pm_excess(cpu_time(leads, lane), before) * (1 - mpi_share(leads, lane, now));
}

static bool outworks(const struct pm_leads *leads, unsigned lane, unsigned other, uint64_t now)
{
    return work(leads, lane, now) > 2 * work(leads, other, now);
}

static bool is_listener(const struct pm_leads *leads, unsigned lane, uint64_t now)
{
    return mpi_share(leads, lane, now) > LISTENER_SHARE && is_in_mpi(leads, lane, now);
}

static struct pm_review read_totals(const struct pm_leads *leads, unsigned lane, uint64_t now)
{
    unsigned lead = pm_page_lead(leads->page);

    return (struct pm_review){
        .now = now,
        .own_mpi = mpi_time(leads, lane, now),
        .rank_mpi = pm_page_mpi(leads->page, now),
        .first_work = cpu_time(leads, FIRST) - mpi_time(leads, FIRST, now), /* may wrap */
        .lead_mpi = mpi_time(leads, lead, now),
        .lead = lead,
    };
}

void pm_leads_join(struct pm_leads *leads, unsigned lane, struct pm_task task, uint64_t now)
{
    struct pm_candidate *thread = &leads->candidates[lane];

    thread->task = task;
    thread->gave_way = false;
    thread->joined = now;
    thread->mpi_at_join = mpi_time(leads, lane, now);
    thread->cpu_at_join = cpu_time(leads, lane);
    thread->last = read_totals(leads, lane, now);
    thread->alive = true;
}

void pm_leads_leave(struct pm_leads *leads, unsigned lane)
{
    leads->candidates[lane].alive = false;
}

static uint64_t growth(uint64_t now, uint64_t before)
{
    return (int64_t)(now - before) > 0 ? now - before : 0;
}

/* Makes `lane` the lead, and adds `waited` to the rank's time in MPI. */
static void hand_over(struct pm_leads *leads, unsigned lane, uint64_t waited, uint64_t now)
{
    struct pm_page *page = leads->page;
    uint64_t word = page->lead;
    unsigned lead = pm_page_lead(page);

    if (lead != FIRST && leads->candidates[lead].alive && is_listener(leads, lead, now)) {
        leads->candidates[lead].gave_way = true;
        page->other_leads &= ~(1U << lead);
        word = leads->word_before;
    }
    if (word % PM_LANES == lane) /* its waiting is in that word already */
        waited = 0;
    uint64_t credit = pm_page_mpi_under(page, word, now) + waited - mpi_time(leads, lane, now);

    leads->word_before = word;
    page->lead = pm_lead_word(lane, (int64_t)credit);
    page->other_leads |= 1U << lane & ~1U;
    leads->candidates[lead].last = read_totals(leads, lead, now);
    leads->candidates[lane].last = read_totals(leads, lane, now);
}

/* Whether the lead sleeps outside MPI, and has made no call since the last review. */
static bool lead_is_idle(const struct pm_leads *leads, const struct pm_review *last,
                         const struct pm_review *current)
{
    bool has_called = current->lead == last->lead && current->lead_mpi != last->lead_mpi;

    return !has_called && !is_in_mpi(leads, current->lead, current->now) &&
           leads->is_asleep(leads->candidates[current->lead].task);
}

void pm_leads_review(struct pm_leads *leads, unsigned lane, uint64_t now)
{
    struct pm_candidate *self = &leads->candidates[lane];
    unsigned lead = pm_page_lead(leads->page);
    bool lead_ended = !leads->candidates[lead].alive;

    /* The OpenMP figures are measured against the lead's time, so its teams keep it in place. */
    if ((lane == FIRST && lead == FIRST) || (leads->page->omp_threads > 1 && !lead_ended))
        return;
    const struct pm_review last = self->last, current = read_totals(leads, lane, now);
    uint64_t period = pm_excess(now, last.now), own_mpi = growth(current.own_mpi, last.own_mpi);
    uint64_t first_work = lane == FIRST ? 0 : growth(current.first_work, last.first_work);

    self->last = current;
    if (lane == lead) {
        if (own_mpi + first_work > period + period / 4 && outworks(leads, FIRST, lane, now)) {
            self->gave_way = true;
            hand_over(leads, FIRST, 0, now);
        }
    } else if (lead_ended || outworks(leads, lane, lead, now) ||
               (lane == FIRST && is_listener(leads, lead, now)) ||
               (!self->gave_way && lead_is_idle(leads, &last, &current))) {
        uint64_t room = pm_excess(period, growth(current.rank_mpi, last.rank_mpi) + first_work);
        hand_over(leads, lane, pm_least(own_mpi, room), now);
    }
}
