#include "lib/model/activity.h"

#include "lib/model/page.h"

/* The longest that file I/O is taken to need. A longer sleep or kernel time has another cause. */
static const double WAIT_PER_CALL_NS = 1e6, WAIT_PER_BYTE_NS = 50, STORAGE_WAIT_NS = 5e7;
static const double KERNEL_PER_CALL_NS = 2e4, KERNEL_PER_BYTE_NS = 5;
enum { BLOCK_BYTES = 4096, WAITS_PER_SYNC = 4 };

/* The scheduler's tick: the usual step of kernel time, and the usual wait of a preempted thread. */
static const double TICK_NS = 4e6;
static const double CREDIT_MAX_NS = 5e7;

/* Helper threads that use less than this share of a core, such as MPI's, do not count. */
static const double SLIGHT_SHARE = 0.15;

struct split {
    uint64_t outside, in_mpi;
};

/* The time between two readings. */
struct interval {
    const struct pm_usage *from, *to;
    const struct pm_activity_hints *hints;
    struct split all, asleep, runnable;
    uint64_t off_core, others_cpu, file_bytes, file_calls;
};

#define GROWTH(interval, member) pm_excess((interval)->to->member, (interval)->from->member)

static uint64_t ticks(const struct interval *interval, double ns)
{
    double count = ns / interval->hints->ns_per_tick;

    return count < 0x1p60 ? (uint64_t)count : UINT64_C(1) << 60;
}

static struct split between(struct pm_progress from, struct pm_progress to)
{
    uint64_t elapsed = pm_excess(to.elapsed, from.elapsed);
    uint64_t useful = pm_least(pm_excess(to.useful, from.useful), elapsed);

    return (struct split){useful, elapsed - useful};
}

/* Takes up to `amount` out of `room`: from the side that can hold it all, or else first from the
 * larger. `outside` decides if both can. */
static struct split place(uint64_t amount, struct split *room, bool outside)
{
    struct split taken;

    if (amount > room->outside || amount > room->in_mpi)
        outside = room->outside > room->in_mpi;
    if (outside) {
        taken.outside = pm_least(amount, room->outside);
        taken.in_mpi = pm_least(amount - taken.outside, room->in_mpi);
    } else {
        taken.in_mpi = pm_least(amount, room->in_mpi);
        taken.outside = pm_least(amount - taken.in_mpi, room->outside);
    }
    room->outside -= taken.outside;
    room->in_mpi -= taken.in_mpi;
    return taken;
}

static uint64_t sum(struct split split)
{
    return split.outside + split.in_mpi;
}

static struct split on_core(const struct interval *in)
{
    return (struct split){pm_excess(in->all.outside, in->asleep.outside + in->runnable.outside),
                          pm_excess(in->all.in_mpi, in->asleep.in_mpi + in->runnable.in_mpi)};
}

static void split_time_off_core(struct interval *in)
{
    struct split room = between(in->hints->on_core_until, in->to->at);
    uint64_t queued = pm_least(in->off_core, ticks(in, (double)GROWTH(in, queued_ns)));

    if (GROWTH(in, sleeps))
        in->asleep = place(in->off_core - queued, &room, !in->hints->mpi_sleeps);
    /* A wait for the core makes its stretch last little longer than the wait itself. */
    in->runnable = place(queued, &room, room.outside < room.in_mpi);

    /* The rest was taken by interrupts or a hypervisor, which come at any time. */
    uint64_t stolen = pm_excess(in->off_core, sum(in->asleep) + sum(in->runnable));
    struct split left = on_core(in);
    uint64_t outside = (uint64_t)((double)stolen * (double)left.outside / (double)(sum(left) + 1));

    in->runnable.outside += pm_least(outside, left.outside);
    in->runnable.in_mpi += pm_least(pm_excess(stolen, outside), left.in_mpi);
}

/* How long the interval's file I/O can have kept the lead asleep. */
static uint64_t file_wait_limit(const struct interval *in)
{
    uint64_t sleeps = GROWTH(in, sleeps), bytes = in->file_bytes;
    /* Writing to the page cache counts as storage too, but waiting for it takes several sleeps. */
    uint64_t sent = sleeps > 1 ? pm_least(GROWTH(in, io.sent) / BLOCK_BYTES, in->file_calls) : 0;
    uint64_t waits = pm_least(sleeps, GROWTH(in, io.fetched) / BLOCK_BYTES + WAITS_PER_SYNC * sent);
    /* Some file systems count no storage. A call of a few bytes is more likely a log line. */
    double blocks = (double)pm_least(bytes, in->file_calls * BLOCK_BYTES) / BLOCK_BYTES;

    return ticks(in, (double)waits * STORAGE_WAIT_NS + blocks * WAIT_PER_CALL_NS +
                         (double)bytes * WAIT_PER_BYTE_NS);
}

static void add_total(struct pm_activity *activity, enum pm_activity_total total, uint64_t amount)
{
    uint64_t before = atomic_load_explicit(&activity->totals[total], memory_order_relaxed);

    atomic_store_explicit(&activity->totals[total], before + amount, memory_order_relaxed);
}

/* A lead that sleeps while the rank's other threads compute is waiting for their work. */
static void add_sleep(struct pm_activity *activity, const struct interval *in)
{
    bool team = in->hints->has_team;
    /* OpenMP's threads also spin while they have nothing to do, but their waits are measured. */
    uint64_t working = team ? pm_least(in->others_cpu, GROWTH(in, at.omp_waited)) : in->others_cpu;
    uint64_t file =
        pm_least(pm_excess(in->asleep.outside, team ? working : 0), file_wait_limit(in));
    uint64_t idle = pm_excess(in->asleep.outside - file, working);
    uint64_t preempted =
        working ? pm_least(idle, ticks(in, (double)GROWTH(in, others_preempted) * TICK_NS)) : 0;

    add_total(activity, PM_ACTIVITY_BLOCKED, file + idle - preempted);
    add_total(activity, PM_ACTIVITY_FILE_WAIT, file);
    add_total(activity, PM_ACTIVITY_RUNNABLE, in->runnable.outside + preempted);
}

/* Kernel time is sampled at the scheduler's ticks, so it cannot be placed exactly. It goes to MPI
 * as far as MPI can have used it, so that a network that runs in the kernel is never taken for
 * files. */
static void add_kernel_time(struct pm_activity *activity, const struct interval *in)
{
    uint64_t kernel = ticks(in, (double)GROWTH(in, kernel_ns)), most = ticks(in, CREDIT_MAX_NS);
    struct split cpu = on_core(in);
    uint64_t mpi = activity->mpi_credit + pm_least(cpu.in_mpi, kernel + ticks(in, TICK_NS));
    uint64_t outside = pm_least(pm_excess(kernel, mpi), cpu.outside);
    uint64_t file =
        activity->file_credit + ticks(in, (double)in->file_calls * KERNEL_PER_CALL_NS +
                                              (double)in->file_bytes * KERNEL_PER_BYTE_NS);

    add_total(activity, PM_ACTIVITY_KERNEL, outside);
    add_total(activity, PM_ACTIVITY_FILE_KERNEL, pm_least(outside, file));
    /* What a long stretch without kernel time has not shown, no later one will. */
    bool settled = sum(cpu) > kernel + 2 * ticks(in, TICK_NS);
    activity->mpi_credit = settled ? 0 : pm_least(pm_excess(mpi, kernel), most);
    activity->file_credit = settled ? 0 : pm_least(pm_excess(file, outside), most);
}

static void add_io(struct pm_activity *activity, struct interval *in)
{
    for (int i = 0; i < PM_IO_COUNTS; i++) {
        activity->io[i] += GROWTH(in, io.calls[i]);
        *(i < PM_IO_READS ? &in->file_bytes : &in->file_calls) += GROWTH(in, io.calls[i]);
    }
    add_total(activity, PM_ACTIVITY_FILE_BYTES, in->file_bytes);
    add_total(activity, PM_ACTIVITY_FILE_CALLS, in->file_calls);
    /* What MPI has read and written explains no time outside it. */
    if (in->all.in_mpi > in->all.outside)
        in->file_bytes = in->file_calls = 0;
}

static uint64_t others_ns(const struct pm_usage *usage)
{
    return pm_excess(usage->process_ns, usage->cpu_ns) + usage->children_ns;
}

uint64_t pm_activity_add(struct pm_activity *activity, const struct pm_usage *usage,
                         const struct pm_activity_hints *hints)
{
    struct interval in = {.from = &activity->last,
                          .to = usage,
                          .hints = hints,
                          .all = between(activity->last.at, usage->at)};
    uint64_t cpu = pm_least(ticks(&in, (double)GROWTH(&in, cpu_ns)), sum(in.all));

    in.off_core = sum(in.all) - cpu;
    in.others_cpu = ticks(&in, (double)pm_excess(others_ns(usage), others_ns(in.from)));
    add_io(activity, &in);
    split_time_off_core(&in);
    add_sleep(activity, &in);
    add_kernel_time(activity, &in);

    activity->lead_cpu += cpu;
    activity->others_cpu += in.others_cpu;
    activity->others_preempted += GROWTH(&in, others_preempted);
    activity->runnable_in_mpi += in.runnable.in_mpi;
    activity->stretch = in.all.outside + (in.all.in_mpi ? 0 : activity->stretch);
    if (activity->stretch > activity->longest_stretch)
        activity->longest_stretch = activity->stretch;
    activity->last = *usage;
    return in.off_core;
}

/* The cores that the rank got, times how much longer the lead took for want of one. */
int pm_activity_threads(const struct pm_activity *activity)
{
    double elapsed = (double)activity->last.at.elapsed + 1, cpu = (double)activity->lead_cpu;
    double runnable = (double)(activity->totals[PM_ACTIVITY_RUNNABLE] + activity->runnable_in_mpi);
    /* A lead that mostly sleeps says nothing of how crowded the cores are. */
    double slowdown = cpu > elapsed / 100 && cpu + runnable > elapsed / 2 ? 1 + runnable / cpu : 1;
    double threads = (cpu + (double)activity->others_cpu) / elapsed * slowdown - SLIGHT_SHARE;

    if ((double)activity->others_cpu < SLIGHT_SHARE * cpu)
        return 1;
    return threads < 1 ? 1 : threads < UINT16_MAX - 1 ? (int)threads + 1 : UINT16_MAX;
}
