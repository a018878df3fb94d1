#include "config.h"

#include "reporter/analysis/partition.h"

#ifdef HAVE_METIS
#include <limits.h>
#include <math.h>
#include <metis.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

enum {
    WEIGHT_MAX = 10000, /* the weights of all edges must add up within 32 bits */
    TRIES = 4,
};

/* The graph in METIS's form: the neighbours of a rank are at start[rank] up to start[rank + 1]. */
struct adjacency {
    idx_t start[PM_GRAPH_RANKS_MAX + 1], *neighbour, *weight;
};

static void list_neighbours(const struct pm_graph *graph, struct adjacency *lists)
{
    const struct pm_edge *edge, *end = graph->edges + graph->count;
    double heaviest = 0;

    for (edge = graph->edges; edge < end; edge++) {
        lists->start[edge->low]++;
        lists->start[edge->high]++;
        heaviest = fmax(heaviest, edge->bytes);
    }
    for (int rank = 1; rank <= graph->ranks; rank++)
        lists->start[rank] += lists->start[rank - 1];
    for (edge = graph->edges; edge < end; edge++) {
        idx_t forth = --lists->start[edge->low], back = --lists->start[edge->high];

        lists->neighbour[forth] = edge->high;
        lists->neighbour[back] = edge->low;
        lists->weight[forth] = lists->weight[back] = ceil(edge->bytes / heaviest * WEIGHT_MAX);
    }
}

static bool call_metis(struct adjacency *lists, idx_t ranks, idx_t nodes, const int *room,
                       int *node_of)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    idx_t options[METIS_NOPTIONS], part[PM_GRAPH_RANKS_MAX], constraints = 1, cut;
    real_t shares[PM_GRAPH_RANKS_MAX];
    struct sigaction on_term, on_abort;

    for (int node = 0; node < nodes; node++)
        shares[node] = (real_t)room[node] / ranks;
    METIS_SetDefaultOptions(options);
    options[METIS_OPTION_SEED] = 1;
    options[METIS_OPTION_NCUTS] = TRIES;

    /* METIS draws from the process's one rand(), and puts two signal handlers back without their
     * flags. */
    pthread_mutex_lock(&lock);
    sigaction(SIGTERM, NULL, &on_term);
    sigaction(SIGABRT, NULL, &on_abort);
    int status =
        METIS_PartGraphRecursive(&ranks, &constraints, lists->start, lists->neighbour, NULL, NULL,
                                 lists->weight, &nodes, shares, NULL, options, &cut, part);
    sigaction(SIGTERM, &on_term, NULL);
    sigaction(SIGABRT, &on_abort, NULL);
    pthread_mutex_unlock(&lock);

    for (int rank = 0; status == METIS_OK && rank < ranks; rank++)
        node_of[rank] = part[rank];
    return status == METIS_OK;
}

/* What moving `rank` to node `to` adds to the weight that stays on nodes. */
static long gain(const struct adjacency *lists, const int *node_of, int rank, int to)
{
    long sum = 0;

    for (idx_t i = lists->start[rank]; i < lists->start[rank + 1]; i++) {
        int node = node_of[lists->neighbour[i]];

        sum += lists->weight[i] * ((node == to) - (node == node_of[rank]));
    }
    return sum;
}

/* METIS only comes near the sizes. Each node with room takes the best ranks of overfull ones. */
static void even_out(const struct adjacency *lists, int ranks, int nodes, const int *room,
                     int *node_of)
{
    int held[PM_GRAPH_RANKS_MAX] = {0};

    for (int rank = 0; rank < ranks; rank++)
        held[node_of[rank]]++;
    for (int node = 0; node < nodes; node++)
        for (; held[node] < room[node]; held[node]++) {
            long best = LONG_MIN;
            int moved = 0;

            for (int rank = 0; rank < ranks; rank++) {
                bool spare = held[node_of[rank]] > room[node_of[rank]];
                long more = spare ? gain(lists, node_of, rank, node) : LONG_MIN;

                if (more > best) {
                    best = more;
                    moved = rank;
                }
            }
            held[node_of[moved]]--;
            node_of[moved] = node;
        }
}

bool pm_partition(const struct pm_graph *graph, int nodes, const int *room, int *node_of)
{
    size_t ends = 2 * (size_t)graph->count;
    idx_t *memory = calloc(2 * ends, sizeof *memory);

    if (!memory)
        return false;
    struct adjacency lists = {.neighbour = memory, .weight = memory + ends};
    list_neighbours(graph, &lists);
    bool done = call_metis(&lists, graph->ranks, nodes, room, node_of);
    if (done)
        even_out(&lists, graph->ranks, nodes, room, node_of);
    free(memory);
    return done;
}
#else
bool pm_partition(const struct pm_graph *graph, int nodes, const int *room, int *node_of)
{
    (void)graph, (void)nodes, (void)room, (void)node_of;
    return false;
}
#endif
