/* The records of a run's ranks, joined into one tree of functions. */
#ifndef PM_STACKS_H
#define PM_STACKS_H

#include "reporter/profile/names.h"

/* A call path. Node 0 is the root, and a parent comes before its children. */
struct pm_path {
    uint32_t parent, function;
    uint64_t self, total; /* samples of all ranks */
};

/* The samples of one rank whose stack is one path. */
struct pm_cell_of_rank {
    uint32_t rank; /* index into `ranks` */
    uint32_t path;
    uint64_t samples;
};

struct pm_sampled_rank {
    int number;
    uint64_t samples[PM_TIME_KINDS];
};

/* The samples of all ranks that slept in one call from one line. */
struct pm_sleep {
    uint32_t function, line;
    uint32_t call; /* a function of the system's libraries, or 0 */
    uint64_t samples;
};

struct pm_stacks {
    struct pm_names names;
    struct pm_index paths, cells, ranks; /* ranks in order, and only those that were sampled */
    struct pm_index sleeps;
    double sample_s;
    uint64_t threads, lost, truncated;
    bool user_only;
    char reason[sizeof((struct pm_profile *)0)->reason];
};

/* Returns how many records there are; free `stacks` in any case. A damaged one is left out. */
int pm_stacks_read(struct pm_stacks *stacks, const char *run_dir);
void pm_stacks_free(struct pm_stacks *stacks);

static inline struct pm_path *pm_stacks_path(const struct pm_stacks *stacks, uint32_t number)
{
    return (struct pm_path *)stacks->paths.rows + number;
}

/* The function in which a path ends. */
static inline const struct pm_profiled_function *pm_stacks_function(const struct pm_stacks *stacks,
                                                                    uint32_t path)
{
    return pm_names_function(&stacks->names, pm_stacks_path(stacks, path)->function);
}

#endif
