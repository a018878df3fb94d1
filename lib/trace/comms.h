/* Communicators, and the windows and files that are made over them.
 *
 * Each has a serial number in its rank, and an identity that all its members arrive at without
 * communicating. Give these functions only handles that MPI has just used with success.
 */
#ifndef PM_TRACE_COMMS_H
#define PM_TRACE_COMMS_H

#include "lib/trace/stream.h"

enum pm_object { PM_OBJECT_COMM, PM_OBJECT_WINDOW, PM_OBJECT_FILE };

/* One collective call of this rank, as a COLLECTIVE record holds it. */
struct pm_collective {
    uint32_t comm; /* 0 if it cannot be traced */
    uint32_t root;
    enum pm_operation operation;
    uint64_t sequence;
};

void pm_change_comm(struct pm_stream *s, MPI_Comm comm);

/* Its serial is 0 for a communicator that reaches outside MPI_COMM_WORLD. */
PM_INLINE const struct pm_known_comm *pm_known_comm(struct pm_stream *s, MPI_Comm comm)
{
    if (PM_UNLIKELY(s->comm.handle != comm || s->comm.freed != s->freed))
        pm_change_comm(s, comm);
    return &s->comm;
}

/* Counts one more collective on the object. `root` is negative if there is none. */
struct pm_collective pm_next_collective(struct pm_stream *s, enum pm_object kind, uintptr_t handle,
                                        enum pm_operation operation, int root);

/* Records it, with the neighbors that it receives from. */
void pm_record_collective(struct pm_stream *s, struct pm_collective collective, bool request,
                          uint64_t repetition);

/* A new object with the members of `parent`, made by `collective`. It need not be usable yet. */
void pm_object_copied(struct pm_stream *s, struct pm_collective collective, MPI_Comm parent,
                      enum pm_object kind, uintptr_t handle);

/* A new communicator, or MPI_COMM_NULL, made by all ranks of `parent`. */
void pm_comm_derived(struct pm_stream *s, MPI_Comm parent, MPI_Comm comm);

/* A new communicator, or MPI_COMM_NULL, made by its members alone. */
void pm_comm_grouped(struct pm_stream *s, MPI_Comm comm, int tag);

/* Before MPI frees the handle, whose value it may then use again. */
void pm_object_freed(enum pm_object kind, uintptr_t handle);

#endif
