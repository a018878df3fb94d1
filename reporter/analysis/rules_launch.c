/* Advice on how the job was started: the process manager, the binding and the allocation. */
#include <math.h>
#include <string.h>

#include "reporter/analysis/advice.h"
#include "reporter/analysis/hours.h"
#include "reporter/analysis/placement.h"
#include "reporter/base/text.h"
#include "reporter/report/report.h"

/* Jobs leave some cores free on purpose, for memory or for the system. */
#define IDLE_SHARE_MIN 0.25
/* A core that several threads keep full changes hands every few milliseconds. The kernel's own
 * threads take it less often. */
#define FULL_SHARE 0.85
#define PREEMPTIONS_PER_SECOND 175

static bool has_openmp(const struct pm_advice_run *run)
{
    return pm_json_number(run->global, "openmp.threads") > 1;
}

static bool uses_open_mpi(const struct pm_advice_run *run)
{
    return strstr(pm_json_text_or(run->report, "mpi", ""), "Open MPI");
}

void pm_rule_single_rank_worlds(struct pm_advice_run *run, struct pm_finding *finding)
{
    double tasks = pm_json_number(run->report, "launcher_tasks");

    finding->share =
        pm_report_repeated_share(run->report) * (1 - pm_report_idle_share(run->report));
    if (!(finding->share > 0))
        return;
    pm_advice_say(
        finding, "Each task ran alone, as a world of size 1", "repeated work",
        json_sprintf("%s tasks were started, but MPI_COMM_WORLD has 1 rank, so each did the whole "
                     "job by itself.",
                     pm_text_count(tasks).text),
        run->slurm
            ? json_sprintf("Start it with srun --mpi=%s; srun --mpi=list shows the choices.",
                           uses_open_mpi(run) ? "pmix" : "pmi2")
            : json_sprintf("Start it with the mpiexec of the MPI that it is linked to%s.",
                           uses_open_mpi(run)                                         ? ", Open MPI"
                           : strstr(pm_json_text_or(run->report, "mpi", ""), "MPICH") ? ", MPICH"
                                                                                      : ""));
}

static json_t *how_to_bind(const struct pm_advice_run *run)
{
    double threads = fmax(1, pm_json_number(run->global, "openmp.threads"));

    if (run->slurm)
        return json_sprintf("Give each rank its own cores: srun --cpus-per-task=%.0f "
                            "--threads-per-core=1 --cpu-bind=cores",
                            threads);
    if (threads == 1)
        return json_string("Give each rank its own core: mpiexec --bind-to core");
    return json_sprintf(uses_open_mpi(run)
                            ? "Give each rank its own cores: mpiexec --map-by slot:PE=%.0f"
                            : "Give each rank its own cores: mpiexec -bind-to core:%.0f",
                        threads);
}

static json_t *how_to_limit_threads(const struct pm_advice_run *run, double threads)
{
    const char *option = run->slurm ? " with --cpus-per-task" : "";

    if (has_openmp(run))
        return json_sprintf("Set OMP_NUM_THREADS=%.0f, or ask for a core for each thread%s.",
                            threads, option);
    return json_sprintf(
        "Limit a rank to %s, as with OPENBLAS_NUM_THREADS=%.0f, or ask for a core for "
        "each%s.",
        pm_text_amount(threads, "thread").text, threads, option);
}

static json_t *how_to_avoid_oversubscription(const struct pm_advice_run *run, const json_t *crowd)
{
    double ranks = pm_json_number(crowd, "ranks"), cores = pm_json_number(crowd, "cores");

    if (pm_json_is_true(crowd, "avoidable") && (ranks > cores || has_openmp(run)))
        return how_to_bind(run);
    if (ranks <= cores)
        return how_to_limit_threads(run, floor(cores / ranks));
    return json_sprintf("Start no more ranks on a node than it has cores%s, or use more nodes.",
                        run->slurm ? " (--ntasks-per-node)" : "");
}

static void advise_on_numa(struct pm_advice_run *run, struct pm_finding *finding)
{
    const json_t *across = pm_placement_finding(run->report, "across_numa");
    double domains = pm_json_number(run->report, "placement.numa_domains");
    double cores = floor(pm_json_number(run->report, "placement.cores_per_node") / domains);

    if (!across || run->good)
        return;
    pm_advice_say(finding, "Ranks are not bound to one NUMA domain", "bad binding",
                  json_incref(json_object_get(across, "text")),
                  pm_json_number(run->global, "openmp.threads") > cores
                      ? json_sprintf("Run %.0f ranks on each node, one in each domain, with "
                                     "OMP_NUM_THREADS=%.0f.",
                                     domains, cores)
                      : how_to_bind(run));
}

/* The thread that calls MPI may sleep while a pool of others works. Nothing counts those, but they
 * preempt each other all the time if they are too many for the cores that they fill. */
static bool advise_on_pool(struct pm_advice_run *run, struct pm_finding *finding)
{
    double cores = pm_json_number(run->report, "cores");
    double others =
        pm_json_number(run->report, "resources.other_threads_cpu_s.total") / run->elapsed;
    double rate =
        pm_json_number(run->report, "resources.other_threads_preempted.total") / run->elapsed;

    if (!(others >= cores / 2 && pm_report_cores_busy(run->report) >= FULL_SHARE * cores &&
          rate >= PREEMPTIONS_PER_SECOND * cores))
        return false;
    pm_advice_claim(run, finding, pm_advice_crowding(run));
    pm_advice_say(
        finding, "Bad binding: threads share cores", "too many threads",
        json_sprintf("The ranks' threads fill %s, and take them from each other %s times a "
                     "second.",
                     pm_text_amount(cores, "core").text, pm_text_count(round(rate)).text),
        how_to_limit_threads(run, fmax(1, floor(cores / run->ranks))));
    return true;
}

/* For a report without the wait for a core: the whole run slows to the pace of the crowded ranks.
 */
static struct pm_claim estimated_crowding(const struct pm_advice_run *run, double share)
{
    struct pm_claim claim = {0};

    if (pm_placement_slows_rank(run->report, pm_json_number(run->global, "useful_s.max_rank")))
        claim.of[PM_LOSS_IMBALANCE] = fmin(share, run->losses.left[PM_LOSS_IMBALANCE]);
    claim.of[PM_LOSS_COMMUNICATION] = share - claim.of[PM_LOSS_IMBALANCE];
    return claim;
}

void pm_rule_bad_binding(struct pm_advice_run *run, struct pm_finding *finding)
{
    const json_t *ranks = pm_placement_finding(run->report, "shared_core");
    const json_t *threads = pm_placement_finding(run->report, "too_many_threads");
    const json_t *worse = pm_json_number_or(threads, "crowd.slowdown", 1) >
                                  pm_json_number_or(ranks, "crowd.slowdown", 1)
                              ? threads
                              : ranks;
    double share = 1 - 1 / pm_json_number_or(worse, "crowd.slowdown", 1);
    bool measured = !isnan(pm_json_number(run->global, "outside_mpi.runnable_s"));
    bool crowded = share >= PM_ADVICE_SHARE_MIN;

    /* Ranks on two hardware threads of one core never wait for it, so a finding may have no cost.
     * But threads that are not OpenMP's may have bound themselves elsewhere. */
    if (crowded &&
        !pm_advice_claim(run, finding,
                         measured ? pm_advice_crowding(run) : estimated_crowding(run, share)))
        crowded = worse == ranks || has_openmp(run) || !measured;
    if (crowded)
        pm_advice_say(finding,
                      worse == ranks ? "Bad binding: ranks share cores"
                                     : "Bad binding: threads share cores",
                      worse == ranks ? "bad binding" : "too many threads",
                      json_incref(json_object_get(worse, "text")),
                      how_to_avoid_oversubscription(run, json_object_get(worse, "crowd")));
    else if (has_openmp(run) || !advise_on_pool(run, finding))
        advise_on_numa(run, finding);
}

void pm_rule_idle_cores(struct pm_advice_run *run, struct pm_finding *finding)
{
    const json_t *idle = pm_placement_finding(run->report, "idle_cores");
    double allocated = pm_json_number(idle, "allocated"), unused = pm_json_number(idle, "count");

    finding->share = pm_report_idle_share(run->report);
    if (!(finding->share >= (run->good ? IDLE_SHARE_MIN : PM_ADVICE_SHARE_MIN)))
        return;
    pm_advice_say(finding, "Allocated cores were left idle", "idle cores",
                  json_incref(json_object_get(idle, "text")),
                  json_sprintf("Unless you need their memory, ask for --ntasks=%.0f "
                               "--cpus-per-task=%.0f without --exclusive, or start more ranks.",
                               run->ranks, ceil((allocated - unused) / run->ranks)));
}
