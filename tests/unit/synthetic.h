/* Pages of ranks that never ran, for tests and benchmarks at scales that are not at hand. */
#ifndef TEST_SYNTHETIC_H
#define TEST_SYNTHETIC_H

#include <stdio.h>
#include <stdlib.h>

#include "lib/model/calls.h"
#include "lib/model/summary.h"

enum { SYNTHETIC_ELAPSED_MS = 2000, RANKS_PER_NODE = 100 };

/* Between 0.5 and 1.5 s, except that one rank has 1.9 s. */
static inline int synthetic_useful_ms(int rank, int world)
{
    return rank == world / 3 ? 1900 : 500 + (int)(rank * 7919L % 1000);
}

/* A tick is a millisecond's thousandth. */
static inline void synthetic_page(struct pm_page *page, int rank, int world, int node)
{
    uint64_t mpi = 1000ULL * (SYNTHETIC_ELAPSED_MS - synthetic_useful_ms(rank, world));

    page->phase = PM_FINISHED;
    page->rank = rank;
    page->run.world_size = world;
    snprintf(page->host, sizeof page->host, "node%d", node);
    page->ns_per_tick = 1000;
    page->elapsed = 2000ULL * SYNTHETIC_ELAPSED_MS;
    page->lanes_used = 1;
    page->lanes[0].mpi = 2 * mpi;
    page->sites[5].key = 4096 * PM_CALLS_MAX + PM_MPI_Allreduce;
    page->lanes[0].counters[5] = (struct pm_counter){10, mpi, mpi / 10, 80, 0};
    page->region_count = 1;
    snprintf(page->regions[0].name, PM_REGION_NAME, rank % 2 ? "odd" : "even");
    page->regions[0].states[0] = (struct pm_region_state){{1000000, 250000}, 3, 0, 0};
}

/* Reduces the nodes `from` to `to` - 1 in a binary tree, as MPI does. Ranks are dealt out to the
 * nodes in turn, or in blocks. `*depth` becomes the number of merges on the longest path. */
static inline struct pm_summary *synthetic_reduce(int world, int from, int to, bool in_turn,
                                                  int *depth)
{
    static struct pm_page storage[RANKS_PER_NODE];
    const struct pm_page *pages[RANKS_PER_NODE];

    if (to - from > 1) {
        int other_depth;
        struct pm_summary *left = synthetic_reduce(world, from, (from + to) / 2, in_turn, depth);
        struct pm_summary *right =
            synthetic_reduce(world, (from + to) / 2, to, in_turn, &other_depth);
        /* MPI may hand the two over in either order. */
        pm_summary_merge(from % 3 ? left : right, from % 3 ? right : left);
        free(from % 3 ? right : left);
        *depth = 1 + (*depth > other_depth ? *depth : other_depth);
        return from % 3 ? left : right;
    }
    struct pm_summary *summary = calloc(1, sizeof *summary);
    if (!summary)
        abort();
    for (int i = 0; i < RANKS_PER_NODE; i++) {
        int rank = in_turn ? i * (world / RANKS_PER_NODE) + from : from * RANKS_PER_NODE + i;
        synthetic_page(&storage[i], rank, world, from);
        pages[i] = &storage[i];
    }
    pm_summary_add_node(summary, pages, RANKS_PER_NODE, 0, SYNTHETIC_ELAPSED_MS * 1e-3);
    *depth = 0;
    return summary;
}

#endif
