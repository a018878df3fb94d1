/* Advice on how the job was started: the process manager, the binding and the allocation. */
#include <math.h>
#include <string.h>

#include "reporter/analysis/advice.h"
#include "reporter/analysis/placement.h"
#include "reporter/report/report.h"
#include "reporter/report/text.h"

/* Jobs leave some cores free on purpose, for memory or for the system. */
#define IDLE_SHARE_MIN 0.25

static bool uses_open_mpi(const struct pm_case *run)
{
    return strstr(pm_json_text_or(run->report, "mpi", ""), "Open MPI");
}

void pm_rule_single_rank_worlds(struct pm_case *run, struct pm_finding *finding)
{
    double tasks = pm_json_number(run->report, "launcher_tasks");

    if (pm_json_number(run->report, "ranks") != 1 || !(tasks > 1) ||
        pm_json_is_true(run->report, "spawned"))
        return;
    *finding = (struct pm_finding){
        1 - 1 / tasks, "Each task ran alone, as a world of size 1",
        json_sprintf("%s tasks were started, but MPI_COMM_WORLD has 1 rank, so each did the whole "
                     "job by itself.",
                     pm_text_count(tasks).text),
        run->slurm
            ? json_sprintf("Start it with srun --mpi=%s; srun --mpi=list shows the choices.",
                           uses_open_mpi(run) ? "pmix" : "pmi2")
            : json_sprintf("Start it with the mpiexec of the MPI that it is linked to%s.",
                           uses_open_mpi(run)                                         ? ", Open MPI"
                           : strstr(pm_json_text_or(run->report, "mpi", ""), "MPICH") ? ", MPICH"
                                                                                      : "")};
}

static json_t *how_to_bind(const struct pm_case *run)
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

static json_t *how_to_make_room(const struct pm_case *run, const json_t *crowd)
{
    double ranks = pm_json_number(crowd, "ranks"), cores = pm_json_number(crowd, "cores");

    if (pm_json_is_true(crowd, "avoidable"))
        return how_to_bind(run);
    if (ranks <= cores)
        return json_sprintf("Set OMP_NUM_THREADS=%.0f, or ask for a core for each thread%s.",
                            floor(cores / ranks), run->slurm ? " with --cpus-per-task" : "");
    return json_sprintf("Start no more ranks on a node than it has cores%s, or use more nodes.",
                        run->slurm ? " (--ntasks-per-node)" : "");
}

static void blame_numa(struct pm_case *run, struct pm_finding *finding)
{
    const json_t *across = pm_placement_finding(run->report, "across_numa");
    const char *band = pm_report_band(run->report, pm_report_efficiency(run->global, PM_PARALLEL));
    double domains = pm_json_number(run->report, "placement.numa_domains");
    double cores = floor(pm_json_number(run->report, "placement.cores_per_node") / domains);

    if (!across || strcmp(band, "good") == 0)
        return;
    *finding = (struct pm_finding){
        NAN, "Ranks are not bound to one NUMA domain", json_incref(json_object_get(across, "text")),
        pm_json_number(run->global, "openmp.threads") > cores
            ? json_sprintf("Run %.0f ranks on each node, one in each domain, with "
                           "OMP_NUM_THREADS=%.0f.",
                           domains, cores)
            : how_to_bind(run)};
}

void pm_rule_bad_binding(struct pm_case *run, struct pm_finding *finding)
{
    const json_t *ranks = pm_placement_finding(run->report, "shared_core");
    const json_t *threads = pm_placement_finding(run->report, "too_many_threads");
    const json_t *worse = pm_json_number_or(threads, "crowd.slowdown", 1) >
                                  pm_json_number_or(ranks, "crowd.slowdown", 1)
                              ? threads
                              : ranks;
    /* All ranks go at the pace of those that have to take turns. */
    double share = 1 - 1 / pm_json_number_or(worse, "crowd.slowdown", 1);

    if (share < PM_ADVICE_SHARE_MIN) {
        blame_numa(run, finding);
        return;
    }
    *finding = (struct pm_finding){share,
                                   worse == ranks ? "Bad binding: ranks share cores"
                                                  : "Bad binding: threads share cores",
                                   json_incref(json_object_get(worse, "text")),
                                   how_to_make_room(run, json_object_get(worse, "crowd"))};
    if (pm_placement_handicaps(run->report, pm_json_number(run->global, "useful_s.max_rank")))
        run->imbalance = fmax(0, run->imbalance - share);
    /* A rank that has to wait for its core keeps its peers waiting in MPI. */
    run->communication = fmax(0, run->communication - share);
}

void pm_rule_idle_cores(struct pm_case *run, struct pm_finding *finding)
{
    const json_t *idle = pm_placement_finding(run->report, "idle_cores");
    double allocated = pm_json_number(idle, "allocated"), unused = pm_json_number(idle, "count");

    if (!pm_json_text(run->report, "job.id") || !(unused / allocated >= IDLE_SHARE_MIN))
        return;
    *finding = (struct pm_finding){
        unused / pm_json_number(run->report, "cores"), "Allocated cores were left idle",
        json_incref(json_object_get(idle, "text")),
        json_sprintf("Unless you need their memory, ask for --ntasks=%.0f --cpus-per-task=%.0f "
                     "without --exclusive, or start more ranks.",
                     run->ranks, ceil((allocated - unused) / run->ranks))};
}
