#include "reporter/analysis/placement.h"

#include <math.h>
#include <stdlib.h>

#include "reporter/analysis/bindings.h"
#include "reporter/analysis/hours.h"
#include "reporter/analysis/words.h"
#include "reporter/report/report.h"
#include "reporter/report/standing.h"

enum { LIST_WIDTH = 64, SHORT_LIST_WIDTH = 16 };

static const struct {
    const char *kind, *label;
} faults[PM_FAULTS] = {
    [PM_SHARED_CORE] = {"shared_core", "Ranks share a core"},
    [PM_TOO_MANY_THREADS] = {"too_many_threads", "More threads than cores"},
    [PM_UNBOUND] = {"unbound", "Ranks are not bound"},
    [PM_ACROSS_NUMA] = {"across_numa", "Ranks span NUMA domains"},
};

/* The number of threads is `estimated` from their CPU time unless they are OpenMP's. */
static json_t *describe(enum pm_fault fault, const json_t *ranges, const struct pm_binding *worst,
                        bool estimated)
{
    struct pm_phrase ranks = pm_words_ranks(ranges), host = pm_words_name(worst->host);
    json_t *list = pm_cpus_text(&worst->cpus, SHORT_LIST_WIDTH), *text;
    const char *cpus = json_string_value(list), *s = pm_cpus_count(&worst->cpus) > 1 ? "s" : "";
    bool shared = fault == PM_SHARED_CORE;

    if (shared || fault == PM_TOO_MANY_THREADS)
        text = json_sprintf("%s: on %s, %s%d %s share %s (rank %d has CPU%s %s).", ranks.text,
                            host.text, estimated && !shared ? "about " : "",
                            shared ? worst->crowd.ranks : worst->crowd.threads,
                            shared ? "ranks" : "threads",
                            pm_text_amount(worst->crowd.cores, "core").text, worst->rank, s, cpus);
    else if (fault == PM_UNBOUND)
        text = json_sprintf("%s may move between all %d cores (CPUs %s on %s).", ranks.text,
                            pm_cpus_count(&worst->cores), cpus, host.text);
    else
        text =
            json_sprintf("%s may run in %d NUMA domains (rank %d has CPUs %s on %s).", ranks.text,
                         pm_cpus_count(&worst->domains), worst->rank, cpus, host.text);
    json_decref(list);
    return text;
}

static json_t *finding_of(const struct pm_bindings *bindings, enum pm_fault fault, bool estimated)
{
    const struct pm_binding *worst = NULL;
    json_t *ranges = json_array(), *finding = NULL;
    int count = 0;

    for (const struct pm_binding *rank = bindings->ranks; rank < bindings->ranks + bindings->count;
         rank++) {
        if (!rank->faults[fault])
            continue;
        count++;
        pm_ranges_append(ranges, rank->rank, rank->rank);
        if (!worst || rank->crowd.slowdown > worst->crowd.slowdown)
            worst = rank;
    }
    if (worst)
        finding =
            json_pack("{ss ss si so}", "kind", faults[fault].kind, "label", faults[fault].label,
                      "count", count, "text", describe(fault, ranges, worst, estimated));
    if (worst && (fault == PM_SHARED_CORE || fault == PM_TOO_MANY_THREADS)) {
        const struct pm_oversubscription *crowd = &worst->crowd;

        pm_json_set(finding, "crowd",
                    json_pack("{si si si sb sf}", "ranks", crowd->ranks, "threads", crowd->threads,
                              "cores", crowd->cores, "avoidable", crowd->avoidable, "slowdown",
                              crowd->slowdown));
    }
    json_decref(ranges);
    return finding;
}

/* The cores in the job's cpusets, or NAN. `confined` tells whether any is less than a node. */
static double cores_allowed(const json_t *report, const struct pm_machine *machine, bool *confined)
{
    const json_t *nodes = json_object_get(report, "per_node");
    double total = json_array_size(nodes) ? 0 : NAN;

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *row = json_array_get(nodes, i);
        struct pm_cpus cpus = pm_cpus_parse(pm_json_text(row, "allowed_cpus"));
        struct pm_cpus cores = pm_machine_cores(machine, &cpus);
        int count = pm_cpus_count(&cores);

        if (!count)
            return NAN;
        *confined |= count < machine->cores;
        total += count * pm_json_number_or(row, "count", 1);
    }
    return total;
}

/* The CPUs that Slurm allocated, or NAN. The plugin adds job.cores only after the job has printed
 * its box, so until then they are estimated from this node. */
static double cpus_given(const json_t *report)
{
    double here = pm_json_number(report, "allocation.node_cpus");
    double tasks = pm_json_number(report, "allocation.node_tasks");

    if (pm_json_number(report, "job.cores") > 0)
        return pm_report_cores_noted(report);
    /* The other nodes have as many CPUs, or as many for each task: assume the fewer. */
    return here > 0 && tasks > 0
               ? here * fmin(pm_json_number(report, "nodes"), pm_report_covered(report) / tasks)
               : NAN;
}

static double cores_allocated(const json_t *report, const struct pm_machine *machine)
{
    bool confined = false;
    double allowed = cores_allowed(report, machine, &confined), given = cpus_given(report);
    int cpus = pm_cpus_count(&machine->cpus);

    /* A cpuset of the whole node may only mean that the site confines no job. Each of many
     * size-1 worlds sees the cpuset of all. */
    if (pm_json_number(report, "launcher_tasks") > pm_json_number(report, "ranks"))
        confined = false;
    if (isnan(given))
        return confined ? allowed : NAN;
    if (cpus <= machine->cores)
        return floor(given);
    /* Slurm may count each hardware thread. */
    return floor(confined ? fmin(given, allowed) : given * machine->cores / cpus);
}

static json_t *idle_cores(const json_t *report, const struct pm_machine *machine)
{
    double allocated = cores_allocated(report, machine), busy = pm_report_threads_busy(report);

    if (!(allocated > busy))
        return NULL;
    return json_pack("{ss ss so so so}", "kind", "idle_cores", "label", "Allocated cores are idle",
                     "count", pm_json_count(allocated - busy), "allocated",
                     pm_json_count(allocated), "text",
                     json_sprintf("%s on %s used %s of the %s allocated cores.",
                                  pm_text_amount(pm_report_covered(report), "rank").text,
                                  pm_text_amount(pm_json_number(report, "nodes"), "node").text,
                                  pm_text_count(busy).text, pm_text_count(allocated).text));
}

static json_t *row_of(const struct pm_binding *rank)
{
    json_t *kinds = json_array();

    for (int fault = 0; fault < PM_FAULTS; fault++)
        if (rank->faults[fault])
            json_array_append_new(kinds, json_string(faults[fault].kind));
    return json_pack("{si ss so si so so so}", "rank", rank->rank, "host", rank->host, "cpus",
                     pm_cpus_text(&rank->cpus, LIST_WIDTH), "threads", rank->threads, "cores",
                     pm_cpus_text(&rank->cores, LIST_WIDTH), "numa",
                     pm_cpus_count(&rank->domains) ? pm_cpus_text(&rank->domains, SHORT_LIST_WIDTH)
                                                   : json_null(),
                     "findings", kinds);
}

static const char *caveat(const json_t *report, const struct pm_bindings *bindings)
{
    if (!bindings->count)
        return "The report does not tell on which CPUs each rank may run.";
    if (!bindings->machine.cores)
        return "The node's topology was not measured, so each CPU counts as a core.";
    if (bindings->count < pm_report_covered(report))
        return "Only some of the ranks were examined.";
    return NULL;
}

static json_t *count_or_null(int count)
{
    return count ? json_integer(count) : json_null();
}

json_t *pm_placement_of(const json_t *report)
{
    struct pm_bindings *bindings = pm_bindings_check(report);
    json_t *placement = json_null();

    if (!bindings)
        return placement;
    const struct pm_machine *machine = &bindings->machine;
    json_t *findings = json_array(), *rows = json_array();
    const json_t *global = pm_report_global(report);
    bool estimated =
        json_object_get(global, "outside_mpi") && !(pm_json_number(global, "openmp.threads") > 1);

    /* Jansson appends nothing for NULL. */
    for (int fault = 0; fault < PM_FAULTS; fault++)
        json_array_append_new(findings, finding_of(bindings, fault, estimated));
    json_array_append_new(findings, idle_cores(report, machine));
    for (int i = 0; i < bindings->count; i++)
        json_array_append_new(rows, row_of(&bindings->ranks[i]));
    if (bindings->count || json_array_size(findings))
        placement = json_pack("{ss? so so so si sO sO}", "reason", caveat(report, bindings),
                              "cores_per_node", count_or_null(machine->cores), "cpus_per_node",
                              count_or_null(pm_cpus_count(&machine->cpus)), "numa_domains",
                              count_or_null(machine->domains), "ranks", bindings->count, "findings",
                              findings, "rows", rows);
    json_decref(findings);
    json_decref(rows);
    free(bindings);
    return placement;
}

const json_t *pm_placement_finding(const json_t *report, const char *kind)
{
    const json_t *findings = pm_json_get(report, "placement.findings");

    for (size_t i = 0; i < json_array_size(findings); i++)
        if (pm_json_text_is(json_array_get(findings, i), "kind", kind))
            return json_array_get(findings, i);
    return NULL;
}

bool pm_placement_slows_rank(const json_t *report, double rank)
{
    const json_t *rows = pm_json_get(report, "placement.rows");

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        if (pm_json_number(row, "rank") != rank)
            continue;
        /* If a rank is oversubscribed, that is the first of its findings. */
        const char *kind = json_string_value(json_array_get(json_object_get(row, "findings"), 0));
        const json_t *finding = kind ? pm_placement_finding(report, kind) : NULL;

        return pm_json_number(finding, "crowd.slowdown") > 1 &&
               pm_json_number(finding, "count") < (double)json_array_size(rows);
    }
    return false;
}
