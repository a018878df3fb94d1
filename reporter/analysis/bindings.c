#include "reporter/analysis/bindings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/report/report.h"

enum { THREADS_MAX = 1 << 20 };

struct node {
    const struct pm_machine *machine;
    struct pm_cpus allowed; /* empty if not known */
    bool enough_cores;      /* it has a core for each thread */
    int count;
    struct pm_binding *ranks[PM_BINDINGS_MAX];
};

static void read_rows(struct pm_bindings *bindings, const json_t *rows, int room)
{
    for (size_t i = 0; i < json_array_size(rows) && bindings->count < room; i++) {
        const json_t *row = json_array_get(rows, i);
        struct pm_binding *binding = &bindings->ranks[bindings->count];
        double rank = pm_json_number(row, "rank");

        binding->host = pm_json_text(row, "host");
        binding->cpus = pm_cpus_parse(pm_json_text(row, "cpus"));
        if (!binding->host || pm_json_number(row, "count") > 1 ||
            !(rank >= 0 && rank <= INT32_MAX) || pm_cpus_next(&binding->cpus, 0) < 0)
            continue;
        binding->rank = rank;
        binding->threads = fmin(THREADS_MAX, fmax(1, pm_json_number(row, "threads")));
        binding->cores = pm_machine_cores(&bindings->machine, &binding->cpus);
        binding->domains = pm_machine_domains(&bindings->machine, &binding->cpus);
        bindings->count++;
    }
}

/* Marks the ranks that are confined to `cores`, if they have more threads than there are cores. */
static void check_cores(struct node *node, const struct pm_cpus *cores)
{
    struct pm_binding *inside[PM_BINDINGS_MAX];
    struct pm_oversubscription crowd = {.cores = pm_cpus_count(cores),
                                        .avoidable = node->enough_cores};
    struct pm_cpus cpus = {0};

    for (int i = 0; i < node->count; i++)
        if (pm_cpus_within(&node->ranks[i]->cores, cores)) {
            inside[crowd.ranks++] = node->ranks[i];
            crowd.threads += node->ranks[i]->threads;
            pm_cpus_join(&cpus, &node->ranks[i]->cpus);
        }
    if (crowd.threads <= crowd.cores)
        return;
    /* On a node with more threads than cores, using its hardware threads is no mistake. */
    int slots = node->enough_cores ? crowd.cores : pm_cpus_count(&cpus);

    crowd.slowdown = fmax(1, (double)crowd.threads / slots);
    for (int i = 0; i < crowd.ranks; i++)
        if (crowd.slowdown > inside[i]->crowd.slowdown) {
            inside[i]->crowd = crowd;
            inside[i]->faults[PM_SHARED_CORE] = crowd.ranks > crowd.cores;
            inside[i]->faults[PM_TOO_MANY_THREADS] = crowd.ranks <= crowd.cores;
        }
}

static bool is_first_on_its_cores(const struct node *node, int index)
{
    for (int i = index - 1; i >= 0; i--)
        if (!memcmp(&node->ranks[i]->cores, &node->ranks[index]->cores, sizeof(struct pm_cpus)))
            return false;
    return true;
}

static void check_node(struct node *node)
{
    struct pm_cpus allowed = pm_machine_cores(node->machine, &node->allowed), used = {0};
    int threads = 0, cores = pm_cpus_count(&allowed);

    for (int i = 0; i < node->count; i++) {
        struct pm_binding *rank = node->ranks[i];

        threads += rank->threads;
        pm_cpus_join(&used, &rank->cores);
        rank->faults[PM_UNBOUND] = cores > 1 && pm_cpus_within(&allowed, &rank->cores) &&
                                   (node->count > 1 || cores > rank->threads);
        rank->faults[PM_ACROSS_NUMA] = pm_cpus_count(&rank->domains) > 1;
    }
    node->enough_cores = threads <= cores;
    for (int i = 0; i < node->count; i++)
        if (is_first_on_its_cores(node, i))
            check_cores(node, &node->ranks[i]->cores);
    /* Overlapping sets of cores may each be large enough while their union is not. */
    for (int i = 0; i < node->count; i++)
        if (node->ranks[i]->crowd.ranks)
            return;
    check_cores(node, &used);
}

static struct pm_cpus allowed_on(const json_t *report, const char *host,
                                 const struct pm_machine *machine)
{
    const json_t *nodes = json_object_get(report, "per_node");

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *row = json_array_get(nodes, i);

        if (pm_json_text_is(row, "host", host) && pm_json_text(row, "allowed_cpus"))
            return pm_cpus_parse(pm_json_text(row, "allowed_cpus"));
    }
    return machine->cpus;
}

struct pm_bindings *pm_bindings_check(const json_t *report)
{
    const json_t *all = json_object_get(report, "per_rank");
    const json_t *local = pm_json_get(report, "topology.ranks");
    int room = fmin(PM_BINDINGS_MAX, json_array_size(all) + json_array_size(local));
    struct pm_bindings *bindings = calloc(1, sizeof *bindings + room * sizeof *bindings->ranks);
    bool checked[PM_BINDINGS_MAX] = {0};

    if (!bindings)
        return NULL;
    pm_machine_read(&bindings->machine, json_object_get(report, "topology"));
    read_rows(bindings, all, room);
    /* "per_rank" of a large run has few single ranks. Then check all ranks of one node instead. */
    if (bindings->count < pm_report_covered(report) && json_array_size(local)) {
        bindings->count = 0;
        read_rows(bindings, local, room);
    }

    for (int first = 0; first < bindings->count; first++) {
        const char *host = bindings->ranks[first].host;

        if (checked[first])
            continue;
        struct node node = {.machine = &bindings->machine,
                            .allowed = allowed_on(report, host, &bindings->machine)};
        for (int i = first; i < bindings->count; i++)
            if (!checked[i] && strcmp(bindings->ranks[i].host, host) == 0) {
                node.ranks[node.count++] = &bindings->ranks[i];
                checked[i] = true;
            }
        check_node(&node);
    }
    return bindings;
}
