/* What a rank has sampled, as it stands in the run's folder for the reporter to read.
 *
 * A record is a header, the paths of modules, and a tree of call stacks. The rank adds a node
 * before it counts it in `nodes`, so the record of a live or killed rank is whole too. Like a page,
 * a record lives only as long as its run: change PM_PROFILE_MAGIC with the layout.
 */
#ifndef PM_PROFILE_FORMAT_H
#define PM_PROFILE_FORMAT_H

#include <stdatomic.h>
#include <stdint.h>

#define PM_PROFILE_MAGIC UINT64_C(0x02666f7270706f70)
#define PM_PROFILE_SUFFIX ".profile"   /* after a rank's number: its one record */
#define PM_PROFILE_GATHERED "profiles" /* records from all nodes, which replace the ranks' own */

enum {
    PM_PROFILE_NODES = 65535,
    PM_PROFILE_PATHS = 16384, /* bytes */
    PM_PROFILE_DEPTH = 256,
    PM_PROFILE_MPI_DEPTH = 4, /* frames kept of an MPI call, enough to tell which one it is */
};

enum pm_frame_flag {
    PM_FRAME_MPI = 1,      /* in an MPI call */
    PM_FRAME_COARSE = 2,   /* `offset` is the start of the function: the line was given up */
    PM_FRAME_CALLERS = 4,  /* stands for callers that are not known */
    PM_FRAME_OTHER = 8,    /* stands for callees that found no room */
    PM_FRAME_BLOCKED = 16, /* of a stack that was asleep outside MPI, and took no CPU time */
};

struct pm_frame {
    uint32_t offset;   /* of an instruction from its module's load address; in a caller, the call */
    uint32_t function; /* likewise, where its function starts; 0 if unknown */
    uint16_t module;   /* where its path starts among the paths; 0, the empty one, if unknown */
    uint16_t flags;
};

struct pm_stack_node {
    struct pm_frame frame;
    uint32_t parent;  /* an earlier node; node 0 is the root and has no frame */
    uint64_t samples; /* whose stack ends here */
};

struct pm_profile {
    _Atomic uint64_t magic; /* stored last */
    uint32_t size;          /* of the record in bytes */
    uint32_t paths_size;    /* a multiple of 8; the last byte is zero */
    _Atomic uint32_t nodes;
    int32_t rank;
    uint32_t period_ns;
    uint32_t threads;     /* that were sampled */
    uint64_t with_kernel; /* time in system calls was sampled too */
    uint64_t useful;      /* samples of CPU time outside MPI */
    uint64_t lost, truncated;
    char reason[240]; /* why a thread could not be sampled; empty if all were */
    char paths[];
};

static inline struct pm_stack_node *pm_profile_nodes(const struct pm_profile *profile)
{
    return (struct pm_stack_node *)(profile->paths + profile->paths_size);
}

#endif
