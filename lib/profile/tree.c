#include "lib/profile/tree.h"

#include <stdlib.h>
#include <string.h>

#include "lib/model/hash.h"

enum { KIND = PM_FRAME_MPI | PM_FRAME_BLOCKED };
enum { RESERVED_NODES = 3 }; /* for the rest of each kind */

void pm_tree_start(struct pm_tree *tree, void *memory, size_t size, uint32_t paths_size)
{
    struct pm_profile *profile = memory;
    size_t fit = (size - sizeof *profile - paths_size) / sizeof(struct pm_stack_node);

    tree->profile = profile;
    tree->capacity = fit < PM_PROFILE_NODES ? fit : PM_PROFILE_NODES;
    tree->paths_used = 1;
    profile->size = size;
    profile->paths_size = paths_size;
    profile->nodes = 1;
}

uint16_t pm_tree_module(struct pm_tree *tree, const char *path)
{
    char *paths = tree->profile->paths;
    uint32_t at = 0;

    for (; at < tree->paths_used; at += strlen(paths + at) + 1)
        if (strcmp(paths + at, path) == 0)
            return at;
    if (at + strlen(path) >= tree->profile->paths_size)
        return 0;
    tree->paths_used = stpcpy(paths + at, path) + 1 - paths;
    return at;
}

/* Finds a node, or adds it while there are fewer than `limit`. 0 if neither is possible. */
static uint32_t child(struct pm_tree *tree, uint32_t parent, struct pm_frame frame, uint32_t limit)
{
    struct pm_stack_node *nodes = pm_profile_nodes(tree->profile);
    uint64_t key = (uint64_t)frame.offset << 32 | frame.module << 15 | frame.flags;
    uint32_t bucket = pm_hash_index(key + parent * UINT64_C(0x1000193), PM_TREE_BUCKETS);
    uint32_t node;

    for (; (node = tree->buckets[bucket]); bucket = (bucket + 1) % PM_TREE_BUCKETS)
        if (nodes[node].parent == parent && !memcmp(&nodes[node].frame, &frame, sizeof frame))
            return node;
    node = tree->profile->nodes;
    if (node >= limit)
        return 0;
    nodes[node] = (struct pm_stack_node){.frame = frame, .parent = parent};
    tree->buckets[bucket] = node;
    tree->profile->nodes = node + 1;
    return node;
}

static struct pm_frame coarse(struct pm_frame frame)
{
    if (frame.function) {
        frame.offset = frame.function;
        frame.flags |= PM_FRAME_COARSE;
    }
    return frame;
}

static struct pm_frame rest_of(struct pm_frame frame)
{
    return (struct pm_frame){.flags = PM_FRAME_OTHER | (frame.flags & KIND)};
}

void pm_tree_count(struct pm_tree *tree, const struct pm_frame *frames, int depth)
{
    uint32_t eighth = tree->capacity / 8, most = tree->capacity - RESERVED_NODES, node = 0;

    for (int i = depth - 1; i >= 0; i--) {
        uint32_t exact = child(tree, node, frames[i], 6 * eighth);

        node = exact ? exact : child(tree, node, coarse(frames[i]), 7 * eighth);
        if (!node)
            break;
    }
    if (!node && (node = child(tree, 0, (struct pm_frame){.flags = PM_FRAME_CALLERS}, most)))
        node = child(tree, node, coarse(frames[0]), most);
    if (!node)
        node = child(tree, 0, rest_of(frames[0]), tree->capacity);
    pm_profile_nodes(tree->profile)[node].samples++;
    tree->profile->useful += !(frames[0].flags & KIND);
}

struct shrinking {
    struct pm_tree tree;
    uint64_t totals[PM_PROFILE_NODES]; /* of each node of the source, with its descendants */
    uint16_t copies[PM_PROFILE_NODES]; /* its node in the copy, or that of its nearest ancestor */
};

static void add_up(struct shrinking *work, const struct pm_profile *source)
{
    const struct pm_stack_node *nodes = pm_profile_nodes(source);

    memset(work, 0, sizeof *work);
    for (uint32_t i = source->nodes - 1; i > 0; i--) {
        work->totals[i] += nodes[i].samples;
        work->totals[nodes[i].parent] += work->totals[i];
    }
}

/* Nodes with under `fine` samples lose their line, and those with under `kept` are folded. */
static bool copy(struct shrinking *work, const struct pm_profile *source, uint64_t fine,
                 uint64_t kept)
{
    const struct pm_stack_node *nodes = pm_profile_nodes(source);
    struct pm_tree *tree = &work->tree;

    for (uint32_t i = 1; i < source->nodes; i++) {
        struct pm_frame frame = work->totals[i] < fine ? coarse(nodes[i].frame) : nodes[i].frame;
        uint32_t parent = work->copies[nodes[i].parent], node;
        bool folded = work->totals[i] < kept;

        work->copies[i] = parent;
        if (folded && !nodes[i].samples)
            continue;
        if (folded)
            frame = rest_of(frame);
        frame.module = pm_tree_module(tree, source->paths + frame.module);
        if (!(node = child(tree, parent, frame, tree->capacity)))
            return false;
        pm_profile_nodes(tree->profile)[node].samples += nodes[i].samples;
        if (!folded)
            work->copies[i] = node;
    }
    return true;
}

static bool try_to_fit(struct shrinking *work, const struct pm_profile *source, uint64_t least,
                       void *between, void *memory, size_t size)
{
    uint32_t paths_size = size / 32 * 8 < PM_PROFILE_PATHS ? size / 32 * 8 : PM_PROFILE_PATHS;

    /* Lines are joined first, since a function may be hot while each of its lines is cold. */
    add_up(work, source);
    pm_tree_start(&work->tree, memset(between, 0, source->size), source->size, source->paths_size);
    copy(work, source, 2 * least, 0);
    add_up(work, between);
    pm_tree_start(&work->tree, memset(memory, 0, size), size, paths_size);
    return copy(work, between, 0, least);
}

int pm_tree_shrink(const struct pm_profile *profile, void *memory, size_t size)
{
    struct shrinking *work = malloc(sizeof *work);
    struct pm_profile *between = malloc(profile->size), *small = memory;
    int status = work && between ? 0 : -1;

    if (status == 0) {
        for (uint64_t least = 0; !try_to_fit(work, profile, least, between, memory, size);)
            least += least / 2 + 1;
        small->rank = profile->rank;
        small->period_ns = profile->period_ns;
        small->threads = profile->threads;
        small->with_kernel = profile->with_kernel;
        small->useful = profile->useful;
        small->lost = profile->lost;
        small->truncated = profile->truncated;
        memcpy(small->reason, profile->reason, sizeof small->reason);
        small->magic = PM_PROFILE_MAGIC;
    }
    free(work);
    free(between);
    return status;
}
