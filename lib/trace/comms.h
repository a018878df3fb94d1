/* Communicators, and the windows and files that are made over them.
 *
 * Each has a serial number in its rank, and an identity that all its members arrive at without
 * communicating. Give these functions only handles that MPI has just used with success.
 */
#ifndef PM_TRACE_COMMS_H
#define PM_TRACE_COMMS_H

#include "lib/trace/stream.h"

#pragma GCC visibility push(hidden)

enum pm_object { PM_OBJECT_COMM, PM_OBJECT_WINDOW, PM_OBJECT_FILE };

/* One collective call of this rank, as a COLLECTIVE record holds it. */
struct pm_turn {
    uint32_t comm; /* 0 if it cannot be followed */
    uint32_t root;
    enum pm_operation operation;
    uint64_t sequence;
};

void pm_change_comm(struct pm_stream *s, MPI_Comm comm);

/* Its serial is 0 for a communicator that reaches outside MPI_COMM_WORLD. */
PM_TRACE_INLINE const struct pm_known_comm *pm_known_comm(struct pm_stream *s, MPI_Comm comm)
{
    if (__builtin_expect(s->comm.handle != comm || s->comm.freed != s->freed, 0))
        pm_change_comm(s, comm);
    return &s->comm;
}

/* Counts one more collective on the object. `root` is negative if there is none. */
struct pm_turn pm_next_turn(struct pm_stream *s, enum pm_object kind, uintptr_t handle,
                            enum pm_operation operation, int root);

/* Records it, with the neighbors that it receives from. */
void pm_record_turn(struct pm_stream *s, struct pm_turn turn, bool request, uint64_t repetition);

/* A new object with the members of `parent`, made in that one's `turn`. It need not be usable yet.
 */
void pm_object_copied(struct pm_stream *s, struct pm_turn turn, MPI_Comm parent,
                      enum pm_object kind, uintptr_t handle);

/* A new communicator, or MPI_COMM_NULL, made by all ranks of `parent`. */
void pm_comm_derived(struct pm_stream *s, MPI_Comm parent, MPI_Comm comm);

/* A new communicator, or MPI_COMM_NULL, made by its members alone. */
void pm_comm_grouped(struct pm_stream *s, MPI_Comm comm, int tag);

/* Before MPI frees the handle, whose value it may then use again. */
void pm_object_freed(enum pm_object kind, uintptr_t handle);

#pragma GCC visibility pop

#endif
