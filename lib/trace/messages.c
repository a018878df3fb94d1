#include "lib/trace/messages.h"

#include <errno.h>

static struct pm_map probed = PM_MAP(uint64_t); /* from an MPI_Message to its request's number */

void pm_learn_type(struct pm_stream *s, MPI_Datatype type, bool blocking)
{
    MPI_Count size = 0;
    /* Another thread may free the type while a send blocks. */
    bool valid = !blocking || !pm_tracer.concurrent || s->freed == pm_tracer.freed;

    if (valid)
        pm_tracer.mpi.Type_size_x(type, &size);
    s->type = (struct pm_known_type){type, valid ? s->freed : 0, size > 0 ? size : 0};
}

static struct pm_envelope resolve(struct pm_envelope from, const MPI_Status *status)
{
    if (from.peer != MPI_PROC_NULL && pm_is_wildcard(from))
        return (struct pm_envelope){status->MPI_SOURCE, status->MPI_TAG, from.comm};
    return from;
}

void pm_trace_receive(struct pm_stream *s, int result, struct pm_envelope from,
                      const MPI_Status *status)
{
    if (result != MPI_SUCCESS && !pm_message_arrived(result))
        return;
    from = resolve(from, status);
    uint32_t comm = pm_message_comm(s, from);
    if (comm)
        PM_RECORD(s, RECEIVE, comm, from.peer, from.tag);
}

void pm_trace_probe(struct pm_stream *s, struct pm_envelope from, const MPI_Status *status,
                    const MPI_Message *message)
{
    from = resolve(from, status);
    struct pm_request post = {
        PM_RECORD_POST, false, {{pm_message_comm(s, from), from.peer, from.tag, 0, 0}}};
    if (!post.comm)
        return;
    PM_RECORD(s, PROBE, post.comm, from.peer, from.tag);
    if (!message)
        return;
    uint64_t number = pm_request_record(s, &post, 0);
    pm_tracer_lock();
    uint64_t *entry = pm_map_put(&probed, (uintptr_t)*message, 0);
    if (entry)
        *entry = number;
    else
        pm_streams_fail(PM_ENDING_ERROR, ENOMEM);
    pm_tracer_unlock();
}

uint64_t pm_trace_take_message(const MPI_Message *message)
{
    pm_tracer_lock();
    uint64_t *entry = message ? pm_map_get(&probed, (uintptr_t)*message, 0) : NULL;
    uint64_t number = entry ? *entry : 0;
    if (entry)
        pm_map_remove(&probed, entry);
    pm_tracer_unlock();
    return number;
}

void pm_trace_receive_message(struct pm_stream *s, uint64_t taken, const MPI_Request *request)
{
    if (taken && request)
        pm_request_track(s, *request, &(struct pm_request){.type = PM_RECORD_POST}, taken);
    else if (taken)
        PM_RECORD(s, DONE, taken);
}

void pm_begin_collective(struct pm_stream *s, struct pm_collective collective,
                         const MPI_Request *request, bool persistent)
{
    if (request && collective.comm)
        pm_request_begin(
            s, *request,
            (struct pm_request){PM_RECORD_COLLECTIVE, persistent, .collective = collective});
    else
        pm_record_collective(s, collective, false, 0);
}

void pm_trace_collective(struct pm_stream *s, enum pm_operation operation, int root, MPI_Comm comm,
                         const MPI_Request *request, bool persistent)
{
    pm_trace_collective_inline(s, operation, root, comm, request, persistent);
}

void pm_trace_copy(struct pm_stream *s, MPI_Comm parent, enum pm_object kind, uintptr_t handle,
                   const MPI_Request *request)
{
    struct pm_collective collective =
        pm_next_collective(s, PM_OBJECT_COMM, (uintptr_t)parent, PM_OP_CREATE, -1);

    pm_begin_collective(s, collective, request, false);
    pm_object_copied(s, collective, parent, kind, handle);
}

void pm_trace_joint(struct pm_stream *s, enum pm_object kind, uintptr_t handle)
{
    pm_record_collective(s, pm_next_collective(s, kind, handle, PM_OP_JOINT, -1), false, 0);
}
