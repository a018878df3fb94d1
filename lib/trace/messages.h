/* Records sends, receives and collectives, and follows their requests. rules.txt calls these.
 *
 * Unless its comment says otherwise, a function runs after the call, and only if that succeeded.
 * Where it takes a pointer to a request, NULL stands for a blocking call.
 */
#ifndef PM_TRACE_MESSAGES_H
#define PM_TRACE_MESSAGES_H

#include "lib/trace/call.h"
#include "lib/trace/comms.h"

#pragma GCC visibility push(hidden)

/* One side of a message, as the program gave it. */
struct pm_envelope {
    int peer, tag;
    MPI_Comm comm;
};

void pm_trace_send(struct pm_stream *s, enum pm_send_mode mode, MPI_Count count, MPI_Datatype type,
                   struct pm_envelope to, const MPI_Request *request, bool persistent);

void pm_trace_post(struct pm_stream *s, struct pm_envelope from, MPI_Request request,
                   bool persistent);

/* Before the call: if it will take a status to tell who sent, lends one in place of none. */
MPI_Status *pm_trace_status(struct pm_envelope from, MPI_Status *status, MPI_Status *spare);

/* Also after a failure: `result` is the call's. */
void pm_trace_receive(struct pm_stream *s, int result, struct pm_envelope from,
                      const MPI_Status *status);

/* `message` is NULL unless the probe took the message. */
void pm_trace_probe(struct pm_stream *s, struct pm_envelope from, const MPI_Status *status,
                    const MPI_Message *message);

/* Before the call, which overwrites the handle. Pass on what it returns. */
uint64_t pm_trace_take_message(const MPI_Message *message);
void pm_trace_receive_message(struct pm_stream *s, uint64_t taken, const MPI_Request *request);

void pm_take_turn(struct pm_stream *s, struct pm_turn turn, const MPI_Request *request,
                  bool persistent);

void pm_trace_collective(struct pm_stream *s, enum pm_operation operation, int root, MPI_Comm comm,
                         const MPI_Request *request, bool persistent);

PM_TRACE_INLINE void pm_trace_collective_inline(struct pm_stream *s, enum pm_operation operation,
                                                int root, MPI_Comm comm, const MPI_Request *request,
                                                bool persistent)
{
    const struct pm_known_comm *known = pm_known_comm(s, comm);

    /* The usual case needs no lock. */
    if (known->serial && !request && operation != PM_OP_NEIGHBORS && s->freed == pm_tracer.freed)
        PM_RECORD(s, COLLECTIVE, known->serial, operation, root >= 0 ? root + 1 : 0, 0,
                  (*known->sequence)++, 0);
    else
        pm_take_turn(s, pm_next_turn(s, PM_OBJECT_COMM, (uintptr_t)comm, operation, root), request,
                     persistent);
    s->wants_bytes = !persistent && operation != PM_OP_BARRIER;
}

/* A collective call that makes an object with the members of `parent`. */
void pm_trace_copy(struct pm_stream *s, MPI_Comm parent, enum pm_object kind, uintptr_t handle,
                   const MPI_Request *request);

/* A call that all members of a window or file make. */
void pm_trace_joint(struct pm_stream *s, enum pm_object kind, uintptr_t handle);

void pm_trace_start(struct pm_stream *s, int count, const MPI_Request *requests);

/* These two run before the call. */
void pm_trace_cancel(const struct pm_stream *s, const MPI_Request *request);
void pm_trace_request_free(struct pm_stream *s, const MPI_Request *request);

/* Before a wait or test: remembers the handles, and returns the statuses to call MPI with. */
MPI_Status *pm_trace_watch(struct pm_stream *s, int count, const MPI_Request *requests,
                           MPI_Status *statuses);

/* These two run also after a failure. `indices` is NULL if all requests are meant. */
void pm_trace_completed_one(struct pm_stream *s, int result, const int *flag, const int *index,
                            const MPI_Status *status);
void pm_trace_completed_many(struct pm_stream *s, int result, const int *flag, const int *count,
                             const int *indices, const MPI_Status *statuses);

#pragma GCC visibility pop

#endif
