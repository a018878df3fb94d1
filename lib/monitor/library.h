/* The monitor's access to the MPI library, which it finds at run time and does not link. */
#ifndef PM_LIBRARY_H
#define PM_LIBRARY_H

#include <mpi.h>

#include "lib/monitor/rank.h"

/* The functions that the wrappers of MPI_X ([call][0]) and PMPI_X ([call][1]) call. */
PM_EXTERN pm_function pm_next[PM_CALLS][2];

/* The monitor's own calls go to the library itself: no tool sees them, and they are not counted. */
/* clang-format off */
#define PM_OWN_CALLS(X) \
    X(Allreduce) X(Barrier) X(Bcast) X(Iallreduce) X(Ireduce) X(Test) X(Cartdim_get) \
    X(Comm_create) X(Comm_create_keyval) X(Comm_dup) X(Comm_free) X(Comm_free_keyval) \
    X(Comm_idup) \
    X(Comm_get_attr) X(Comm_get_errhandler) X(Comm_get_parent) X(Comm_group) X(Comm_rank) \
    X(Comm_remote_group) X(Comm_remote_size) X(Comm_set_attr) X(Comm_set_errhandler) X(Comm_size) \
    X(Comm_split) X(Comm_split_type) X(Comm_test_inter) X(Dist_graph_neighbors_count) \
    X(Errhandler_free) X(Get_library_version) X(Graph_neighbors_count) X(Group_free) \
    X(Group_rank) X(Group_size) \
    X(Group_translate_ranks) X(Op_create) X(Op_free) X(Query_thread) X(Topo_test) X(Type_commit) \
    X(Type_contiguous) X(Type_free) X(Type_size_x)
/* clang-format on */

PM_EXTERN struct pm_mpi {
#define PM_MEMBER(name) __typeof__(PMPI_##name) *(name);
    PM_OWN_CALLS(PM_MEMBER)
#undef PM_MEMBER
    /* Use these: in Open MPI, MPI_COMM_WORLD and its like are symbols that we do not link. */
    MPI_Comm
        world; /* comm_null until MPI_Init has returned, so in a program of sessions for good */
    MPI_Comm self, comm_null;
    MPI_Datatype byte, real, int64; /* MPI_BYTE, MPI_DOUBLE, MPI_INT64_T */
    MPI_Op max, sum;
    MPI_Errhandler errors_return;
} pm_mpi;

#define PM_MPI(name) pm_mpi.name

/* Fills pm_mpi. False if the library lacks something. */
bool pm_find_mpi(void);

/* After MPI_Init. */
void pm_use_comm_world(void);

/* A function or variable of the library, or NULL. */
void *pm_mpi_symbol(const char *name);

#endif
