/* Records sends, receives and collectives, and tracks their requests. rules.txt calls these.
 *
 * Unless its comment says otherwise, a function runs after the call, and only if that succeeded.
 * Where it takes a pointer to a request, NULL stands for a blocking call.
 */
#ifndef PM_TRACE_MESSAGES_H
#define PM_TRACE_MESSAGES_H

#include "lib/trace/call.h"
#include "lib/trace/requests.h"

/* One side of a message, as the program gave it. */
struct pm_envelope {
    int peer, tag;
    MPI_Comm comm;
};

PM_INLINE bool pm_is_wildcard(struct pm_envelope from)
{
    return from.peer == MPI_ANY_SOURCE || from.tag == MPI_ANY_TAG;
}

/* The communicator's serial, or 0 if there is no message to record. */
PM_INLINE uint32_t pm_message_comm(struct pm_stream *s, struct pm_envelope envelope)
{
    if (envelope.peer == MPI_PROC_NULL)
        return 0;
    uint32_t comm = pm_known_comm(s, envelope.comm)->serial;
    if (!comm)
        PM_RECORD(s, UNKNOWN, 0);
    return comm;
}

void pm_learn_type(struct pm_stream *s, MPI_Datatype type, bool blocking);

PM_INLINE void pm_trace_send(struct pm_stream *s, enum pm_send_mode mode, MPI_Count count,
                             MPI_Datatype type, struct pm_envelope to, const MPI_Request *request,
                             bool persistent)
{
    uint32_t comm = pm_message_comm(s, to);

    if (!comm)
        return;
    /* With no data, the type may be null. */
    if (count > 0 && (s->type.handle != type || s->type.freed != s->freed))
        pm_learn_type(s, type, !request);
    uint64_t bytes = s->type.size * count;
    if (!request) {
        PM_RECORD(s, SEND, comm, to.peer, to.tag, 0, bytes, mode);
        return;
    }
    struct pm_request send = {PM_RECORD_SEND, persistent, {{comm, to.peer, to.tag, mode, bytes}}};
    pm_request_begin(s, *request, send);
}

PM_INLINE void pm_trace_post(struct pm_stream *s, struct pm_envelope from, MPI_Request request,
                             bool persistent)
{
    struct pm_request post = {pm_is_wildcard(from) ? PM_RECORD_POST_ANY : PM_RECORD_POST,
                              persistent,
                              {{pm_message_comm(s, from), from.peer, from.tag, 0, 0}}};
    if (post.comm)
        pm_request_begin(s, request, post);
}

/* Before a receive: gives `spare` for an ignored status, if the sender has to be read from it. */
PM_INLINE MPI_Status *pm_trace_status(struct pm_envelope from, MPI_Status *status,
                                      MPI_Status *spare)
{
    return status == MPI_STATUS_IGNORE && pm_is_wildcard(from) ? spare : status;
}

/* Also after a failure: `result` is the call's. */
void pm_trace_receive(struct pm_stream *s, int result, struct pm_envelope from,
                      const MPI_Status *status);

/* `message` is NULL unless the probe took the message. */
void pm_trace_probe(struct pm_stream *s, struct pm_envelope from, const MPI_Status *status,
                    const MPI_Message *message);

/* Before the call, which overwrites the handle. Pass on what it returns. */
uint64_t pm_trace_take_message(const MPI_Message *message);
void pm_trace_receive_message(struct pm_stream *s, uint64_t taken, const MPI_Request *request);

void pm_begin_collective(struct pm_stream *s, struct pm_collective collective,
                         const MPI_Request *request, bool persistent);

void pm_trace_collective(struct pm_stream *s, enum pm_operation operation, int root, MPI_Comm comm,
                         const MPI_Request *request, bool persistent);

PM_INLINE void pm_trace_collective_inline(struct pm_stream *s, enum pm_operation operation,
                                          int root, MPI_Comm comm, const MPI_Request *request,
                                          bool persistent)
{
    const struct pm_known_comm *known = pm_known_comm(s, comm);

    /* The usual case needs no lock. */
    if (known->serial && !request && operation != PM_OP_NEIGHBORS && s->freed == pm_tracer.freed)
        PM_RECORD(s, COLLECTIVE, known->serial, operation, root >= 0 ? root + 1 : 0, 0,
                  (*known->sequence)++, 0);
    else
        pm_begin_collective(s,
                            pm_next_collective(s, PM_OBJECT_COMM, (uintptr_t)comm, operation, root),
                            request, persistent);
    s->wants_bytes = !persistent && operation != PM_OP_BARRIER;
}

/* A collective call that makes an object with the members of `parent`. */
void pm_trace_copy(struct pm_stream *s, MPI_Comm parent, enum pm_object kind, uintptr_t handle,
                   const MPI_Request *request);

/* A call that all members of a window or file make. */
void pm_trace_joint(struct pm_stream *s, enum pm_object kind, uintptr_t handle);

#endif
