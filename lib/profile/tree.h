/* Builds a record's tree of call stacks in fixed memory. One thread at a time. */
#ifndef PM_PROFILE_TREE_H
#define PM_PROFILE_TREE_H

#include <stddef.h>

#include "lib/profile/format.h"

enum { PM_TREE_BUCKETS = 1 << 17 };

struct pm_tree {
    struct pm_profile *profile;
    uint32_t capacity, paths_used;
    uint16_t buckets[PM_TREE_BUCKETS];
};

/* Lays an empty record over `size` bytes. Both `tree` and `memory` must be all zeros. */
void pm_tree_start(struct pm_tree *tree, void *memory, size_t size, uint32_t paths_size);

/* The value of pm_frame.module for a path; 0 if there is no room for it. */
uint16_t pm_tree_module(struct pm_tree *tree, const char *path);

/* Counts a sample. `frames` start with the innermost. As the tree fills, new stacks lose first
 * their lines and then their callers, but no sample is lost. */
void pm_tree_count(struct pm_tree *tree, const struct pm_frame *frames, int depth);

/* Copies a record into `size` bytes that are all zeros. Its coldest stacks lose their lines or are
 * folded into their callers until it fits; the counts in and outside MPI stay. Returns -1, and
 * leaves the zeros, if memory ran out. `size` is a multiple of 8, and at least 4,096. */
int pm_tree_shrink(const struct pm_profile *profile, void *memory, size_t size);

#endif
