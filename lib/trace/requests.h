/* The requests that this rank has outstanding, by handle. */
#ifndef PM_TRACE_REQUESTS_H
#define PM_TRACE_REQUESTS_H

#include "lib/trace/comms.h"
#include "lib/trace/map.h"

#pragma GCC visibility push(hidden)

/* What a request does when it starts. */
struct pm_request {
    enum pm_record_type type; /* SEND, POST, POST_ANY or COLLECTIVE */
    bool persistent;
    union {
        struct {
            uint32_t comm, peer, tag, mode;
            uint64_t bytes;
        };
        struct pm_turn turn;
    };
};

/* The usual request needs only its number kept: it is the first thread's, no other thread is in
 * MPI, and it is neither persistent nor a wildcard. It takes the seat for its handle, if free. */
struct pm_seat {
    MPI_Request handle;
    enum pm_record_type type;
    uint64_t number; /* 0 while free */
};

extern struct pm_requests {
    int undecided;         /* started requests whose outcome only a status can tell */
    struct pm_map entries; /* all that have no seat, by handle and thread */
    struct pm_seat seats[256];
} pm_requests;

PM_TRACE_INLINE struct pm_seat *pm_seat_of(MPI_Request handle)
{
    return &pm_requests.seats[(uint32_t)(uintptr_t)handle * 0x9e3779b1U >> 24];
}

PM_TRACE_INLINE uint64_t pm_request_record_inline(struct pm_stream *s, const struct pm_request *r,
                                                  uint64_t repetition)
{
    uint64_t number = ++s->requests * PM_TRACE_THREADS + s->thread;

    if (r->type == PM_RECORD_SEND)
        PM_RECORD(s, SEND, r->comm, r->peer, r->tag, 1, r->bytes, r->mode);
    else if (r->type == PM_RECORD_POST)
        PM_RECORD(s, POST, r->comm, r->peer, r->tag, 1);
    else if (r->type == PM_RECORD_POST_ANY)
        PM_RECORD(s, POST_ANY, r->comm, 0, 0, 1);
    else
        pm_record_turn(s, r->turn, true, repetition);
    return number;
}

/* Records the start under a new number, which it returns. */
uint64_t pm_request_record(struct pm_stream *s, const struct pm_request *request,
                           uint64_t repetition);

void pm_request_begin_any(struct pm_stream *s, MPI_Request handle,
                          const struct pm_request *request);

/* Follows a new handle, and records its start unless it is persistent. */
PM_TRACE_INLINE void pm_request_begin(struct pm_stream *s, MPI_Request handle,
                                      struct pm_request request)
{
    struct pm_seat *seat = pm_seat_of(handle);

    if (!s->has_seats || request.persistent || request.type == PM_RECORD_POST_ANY || seat->number ||
        pm_map_get(&pm_requests.entries, (uintptr_t)handle, 0)) {
        struct pm_request copy = request; /* so that the usual case stays in registers */
        pm_request_begin_any(s, handle, &copy);
        return;
    }
    *seat = (struct pm_seat){handle, request.type, pm_request_record_inline(s, &request, 0)};
}

/* Follows a new handle whose start is recorded under `number`. */
void pm_request_follow(struct pm_stream *s, MPI_Request handle, const struct pm_request *request,
                       uint64_t number);

/* Whether a receive that ended with `result` has taken its message. */
bool pm_message_arrived(int result);

void pm_trace_start(struct pm_stream *s, int count, const MPI_Request *requests);

/* These two run before the call. */
void pm_trace_cancel(const struct pm_stream *s, const MPI_Request *request);
void pm_trace_request_free(struct pm_stream *s, const MPI_Request *request);

/* Both ABIs spell MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE alike. Another thread may cancel
 * during the wait. */
PM_TRACE_INLINE MPI_Status *pm_lend_statuses(const struct pm_stream *s, MPI_Status *statuses)
{
    return statuses == MPI_STATUS_IGNORE && (pm_tracer.concurrent || pm_requests.undecided)
               ? s->statuses
               : statuses;
}

MPI_Status *pm_trace_watch_any(struct pm_stream *s, int count, const MPI_Request *requests,
                               MPI_Status *statuses);

/* Before a wait or test: remembers the handles, and returns the statuses to call MPI with. */
PM_TRACE_INLINE MPI_Status *pm_trace_watch(struct pm_stream *s, int count,
                                           const MPI_Request *requests, MPI_Status *statuses)
{
    if (__builtin_expect(count != 1 || !requests || !s->handle_room, 0))
        return pm_trace_watch_any(s, count, requests, statuses);
    statuses = pm_lend_statuses(s, statuses);
    s->handle_count = 1;
    s->handles[0] = requests[0];
    return statuses;
}

void pm_request_complete(struct pm_stream *s, MPI_Request handle, const MPI_Status *status);

/* The watched handle at `index` has completed. `status` is NULL if there is none. */
PM_TRACE_INLINE void pm_request_done(struct pm_stream *s, int index, const MPI_Status *status)
{
    if (index < 0 || index >= s->handle_count)
        return;
    MPI_Request handle = s->handles[index];
    struct pm_seat *seat = pm_seat_of(handle);
    if (__builtin_expect(!s->has_seats || !seat->number || seat->handle != handle, 0)) {
        pm_request_complete(s, handle, status);
        return;
    }
    PM_RECORD(s, DONE_LATELY, s->requests - seat->number / PM_TRACE_THREADS);
    seat->number = 0;
}

/* These two run also after a failure. `indices` is NULL if all requests are meant. */
PM_TRACE_INLINE void pm_trace_completed_one(struct pm_stream *s, int result, const int *flag,
                                            const int *index, const MPI_Status *status)
{
    if ((result == MPI_SUCCESS || pm_message_arrived(result)) && (!flag || *flag))
        pm_request_done(s, index ? *index : 0, status == MPI_STATUS_IGNORE ? NULL : status);
}

void pm_trace_completed_many(struct pm_stream *s, int result, const int *flag, const int *count,
                             const int *indices, const MPI_Status *statuses);

#pragma GCC visibility pop

#endif
