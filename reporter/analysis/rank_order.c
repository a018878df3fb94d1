#include "reporter/analysis/rank_order.h"

#include <math.h>
#include <stdlib.h>

#include "reporter/analysis/grid.h"
#include "reporter/analysis/partition.h"
#include "reporter/base/json.h"
#include "reporter/base/text.h"

/* The run's nodes, sorted by first rank. Any other order must give each as many ranks: `room`. */
struct nodes {
    int count, room[PM_GRAPH_RANKS_MAX];
    json_t *hosts;
};

struct order {
    const char *method;
    int node_of[PM_GRAPH_RANKS_MAX];
};

/* Fails unless the report has the host of each rank. */
static bool read_nodes(const json_t *report, int ranks, struct nodes *nodes, struct order *current)
{
    const json_t *rows = json_object_get(report, "per_rank");
    json_t *index_of = json_object();
    int rank = 0;

    for (; rank < ranks; rank++) {
        const json_t *row = json_array_get(rows, rank);
        const char *host = pm_json_text(row, "host");

        if (!host || pm_json_number(row, "rank") != rank)
            break;
        if (!json_object_get(index_of, host)) {
            json_object_set_new(index_of, host, json_integer(nodes->count++));
            json_array_append_new(nodes->hosts, json_string(host));
        }
        current->node_of[rank] = json_integer_value(json_object_get(index_of, host));
        nodes->room[current->node_of[rank]]++;
    }
    json_decref(index_of);
    return rank == ranks;
}

static void lay_blocks(const struct nodes *nodes, struct order *order)
{
    for (int node = 0, rank = 0; node < nodes->count; node++)
        for (int i = 0; i < nodes->room[node]; i++)
            order->node_of[rank++] = node;
}

static void lay_round_robin(const struct nodes *nodes, int ranks, struct order *order)
{
    for (int round = 0, rank = 0; rank < ranks; round++)
        for (int node = 0; node < nodes->count; node++)
            if (round < nodes->room[node])
                order->node_of[rank++] = node;
}

static bool are_alike(const struct nodes *nodes)
{
    for (int node = 1; node < nodes->count; node++)
        if (nodes->room[node] != nodes->room[0])
            return false;
    return true;
}

/* Of two equally good orders, the earlier and simpler one stays. */
static void keep_better(const struct pm_graph *graph, struct order *best, const struct order *other)
{
    if (pm_graph_kept(graph, other->node_of) > pm_graph_kept(graph, best->node_of))
        *best = *other;
}

static json_t *row_of(const struct pm_graph *graph, const char *name, const char *label,
                      const struct order *order)
{
    double kept = pm_graph_kept(graph, order->node_of);

    return json_pack("{ss ss so so}", "name", name, "label", label, "on_node",
                     pm_json_real(fmin(1, kept / graph->bytes)), "bytes", pm_json_count(kept));
}

static json_t *groups_of(const struct order *order, int ranks, int nodes)
{
    json_t *groups = json_array();

    for (int node = 0; node < nodes; node++)
        json_array_append_new(groups, json_array());
    for (int rank = 0; rank < ranks; rank++)
        json_array_append_new(json_array_get(groups, order->node_of[rank]), json_integer(rank));
    return groups;
}

static void compare_orders(json_t *result, const struct pm_graph *graph, const struct pm_grid *grid,
                           const struct nodes *nodes, const struct order *current)
{
    struct order block = {.method = "block"}, round_robin = {.method = "round_robin"};
    struct order tiled = {.method = "grid"}, cut = {.method = "metis"}, best = *current;

    lay_blocks(nodes, &block);
    lay_round_robin(nodes, graph->ranks, &round_robin);
    keep_better(graph, &best, &block);
    keep_better(graph, &best, &round_robin);
    if (grid && are_alike(nodes) && pm_grid_tile(grid, graph, nodes->room[0], tiled.node_of))
        keep_better(graph, &best, &tiled);
    else if (nodes->count < graph->ranks &&
             pm_partition(graph, nodes->count, nodes->room, cut.node_of))
        keep_better(graph, &best, &cut);

    pm_json_set(result, "orders",
                json_pack("[oooo]", row_of(graph, "current", "As it ran", current),
                          row_of(graph, "block", "Block", &block),
                          row_of(graph, "round_robin", "Round-robin", &round_robin),
                          row_of(graph, "computed", "Computed", &best)));
    pm_json_set(result, "method", json_string(best.method));
    pm_json_set(result, "hosts", json_incref(nodes->hosts));
    pm_json_set(result, "groups", groups_of(&best, graph->ranks, nodes->count));
}

static json_t *grid_of(const struct pm_grid *grid)
{
    json_t *sizes = json_array(), *periodic = json_array();

    for (int axis = 0; axis < grid->dimensions; axis++) {
        json_array_append_new(sizes, json_integer(grid->size[axis]));
        json_array_append_new(periodic, json_boolean(grid->periodic[axis]));
    }
    return json_pack("{so so so}", "dimensions", sizes, "periodic", periodic, "share",
                     pm_json_real(fmin(1, grid->share)));
}

static json_t *summary_of(const struct pm_grid *grid)
{
    char sizes[48];
    int used = 0, periodic = 0;

    if (!grid)
        return json_string("The messages follow no grid.");
    for (int axis = 0; axis < grid->dimensions; axis++) {
        used +=
            snprintf(sizes + used, sizeof sizes - used, axis ? " x %d" : "%d", grid->size[axis]);
        periodic += grid->periodic[axis];
    }
    return json_sprintf("A %d-dimensional grid of %s ranks%s: %s of the bytes go to neighbours.",
                        grid->dimensions, sizes,
                        periodic == grid->dimensions ? ", periodic"
                        : periodic                   ? ", partly periodic"
                                                     : "",
                        pm_text_percent(grid->share).text);
}

json_t *pm_rank_order_of(const json_t *report)
{
    struct pm_graph *graph = pm_graph_read(report);
    struct pm_grid found;

    if (!graph)
        return json_null();
    const struct pm_grid *grid = pm_grid_detect(graph, &found) ? &found : NULL;
    struct nodes nodes = {.hosts = json_array()};
    struct order current = {.method = "current"};
    json_t *result =
        json_pack("{ss so so so sO s[] sn s[] s[]}", "pattern", grid ? "grid" : "irregular",
                  "summary", summary_of(grid), "grid", grid ? grid_of(grid) : json_null(), "bytes",
                  pm_json_count(graph->bytes), "nodes", json_object_get(report, "nodes"), "orders",
                  "method", "hosts", "groups");

    if (read_nodes(report, graph->ranks, &nodes, &current) && nodes.count > 1)
        compare_orders(result, graph, grid, &nodes, &current);
    json_decref(nodes.hosts);
    free(graph);
    return result;
}

double pm_rank_order_share(const json_t *report, const char *name)
{
    const json_t *orders = pm_json_get(report, "rank_order.orders");

    for (size_t i = 0; i < json_array_size(orders); i++)
        if (pm_json_text_is(json_array_get(orders, i), "name", name))
            return pm_json_number(json_array_get(orders, i), "on_node");
    return NAN;
}
