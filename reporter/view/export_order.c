/* The computed order of the ranks, as the files that launchers read. */
#include <stdlib.h>
#include <string.h>

#include "reporter/analysis/analysis.h"
#include "reporter/analysis/graph.h"
#include "reporter/analysis/rank_order.h"
#include "reporter/base/child.h"
#include "reporter/base/json.h"
#include "reporter/view/export.h"

/* Computes the order anew. A stored one could lack or repeat ranks, and a launcher will use it. */
static json_t *order_of(const json_t *report, struct pm_error *error)
{
    json_t *order = pm_rank_order_of(report);

    if (json_array_size(json_object_get(order, "groups")))
        return order;
    json_decref(order);
    if (pm_json_number(report, "ranks") > PM_GRAPH_RANKS_MAX)
        pm_fail(error, "rank orders are computed for up to %d ranks", PM_GRAPH_RANKS_MAX);
    else if (pm_json_number(report, "nodes") < 2)
        pm_fail(error, "this report covers one node, so there is no rank order to choose");
    else
        pm_fail(error, "a rank order needs point-to-point messages and the host of every rank, "
                       "which this report lacks");
    return NULL;
}

static json_t *allocated_hosts(const char *node_list, struct pm_error *error)
{
    const char *const words[] = {"scontrol", "show", "hostnames", node_list, NULL};
    struct pm_child child;
    char line[512];

    if (pm_child_start(&child, words[0], words, false, error) < 0)
        return NULL;
    json_t *hosts = json_array();
    while (fgets(line, sizeof line, child.output))
        json_array_append_new(hosts, json_stringn(line, strcspn(line, "\n")));
    if (pm_child_finish(&child) == 0)
        return hosts;
    json_decref(hosts);
    pm_fail(error, "scontrol could not list the nodes of SLURM_JOB_NODELIST=%s", node_list);
    return NULL;
}

static int check_hosts(const json_t *hosts, size_t needed, struct pm_error *error)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

    if (json_array_size(hosts) < needed)
        return pm_fail(error, "the order is for %zu nodes, and this allocation has %zu", needed,
                       json_array_size(hosts));
    for (size_t i = 0; i < needed; i++) {
        const char *host = json_string_value(json_array_get(hosts, i));

        if (!*host || host[strspn(host, allowed)])
            return pm_fail(error, "\"%s\" cannot stand in a host file", host);
    }
    return 0;
}

static void print_hosts(FILE *out, const json_t *groups, const json_t *hosts)
{
    const json_t *host_of[PM_GRAPH_RANKS_MAX] = {0};

    for (size_t node = 0; node < json_array_size(groups); node++) {
        const json_t *group = json_array_get(groups, node);

        for (size_t i = 0; i < json_array_size(group); i++)
            host_of[json_integer_value(json_array_get(group, i))] = json_array_get(hosts, node);
    }
    for (int rank = 0; rank < PM_GRAPH_RANKS_MAX && host_of[rank]; rank++)
        fprintf(out, "%s\n", json_string_value(host_of[rank]));
}

int pm_rank_order_write_hostfile(FILE *out, const json_t *report, struct pm_error *error)
{
    const char *node_list = getenv("SLURM_JOB_NODELIST");
    json_t *order = order_of(report, error);

    if (!order)
        return -1;
    const json_t *groups = json_object_get(order, "groups");
    json_t *hosts = node_list && *node_list ? allocated_hosts(node_list, error)
                                            : json_incref(json_object_get(order, "hosts"));
    int status = hosts ? check_hosts(hosts, json_array_size(groups), error) : -1;

    if (status == 0)
        print_hosts(out, groups, hosts);
    json_decref(hosts);
    json_decref(order);
    return status;
}

int pm_rank_order_write_mpich(FILE *out, const json_t *report, struct pm_error *error)
{
    json_t *order = order_of(report, error);

    if (!order)
        return -1;
    const json_t *groups = json_object_get(order, "groups");

    fputs("# One line for each node. Use it with MPICH_RANK_REORDER_METHOD=3.\n", out);
    for (size_t node = 0; node < json_array_size(groups); node++) {
        const json_t *group = json_array_get(groups, node);

        for (size_t i = 0; i < json_array_size(group); i++)
            fprintf(out, "%s%lld", i ? "," : "", json_integer_value(json_array_get(group, i)));
        fputc('\n', out);
    }
    json_decref(order);
    return 0;
}
