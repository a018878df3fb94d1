/* The requests that this rank has outstanding, by handle. */
#ifndef PM_TRACE_REQUESTS_H
#define PM_TRACE_REQUESTS_H

#include "lib/model/map.h"
#include "lib/trace/comms.h"

/* What a request does when it starts. */
struct pm_request {
    enum pm_record_type type; /* SEND, POST, POST_ANY or COLLECTIVE */
    bool persistent;
    union {
        struct {
            uint32_t comm, peer, tag, mode;
            uint64_t bytes;
        };
        struct pm_collective collective;
    };
};

/* A direct-mapped cache in front of the table, for requests of which only the number is needed:
 * those of the first thread that are not persistent or wildcards, without MPI_THREAD_MULTIPLE. */
struct pm_cached_request {
    MPI_Request handle;
    enum pm_record_type type;
    uint64_t number; /* 0 while free */
};

enum { PM_CACHED_REQUESTS = 256 };

PM_EXTERN struct pm_requests {
    int need_status;       /* started requests whose outcome only a status can tell */
    struct pm_map entries; /* all that are not in the cache, by handle and thread */
    struct pm_cached_request cache[PM_CACHED_REQUESTS];
} pm_requests;

PM_INLINE struct pm_cached_request *pm_cache_slot(MPI_Request handle)
{
    return &pm_requests.cache[pm_hash_index32((uintptr_t)handle, PM_CACHED_REQUESTS)];
}

PM_INLINE uint64_t pm_request_record_inline(struct pm_stream *s, const struct pm_request *r,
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
        pm_record_collective(s, r->collective, true, repetition);
    return number;
}

/* Records the start under a new number, which it returns. */
uint64_t pm_request_record(struct pm_stream *s, const struct pm_request *request,
                           uint64_t repetition);

void pm_request_begin_slowly(struct pm_stream *s, MPI_Request handle,
                             const struct pm_request *request);

/* Tracks a new handle, and records its start unless it is persistent. */
PM_INLINE void pm_request_begin(struct pm_stream *s, MPI_Request handle, struct pm_request request)
{
    struct pm_cached_request *cached = pm_cache_slot(handle);

    if (!s->caches_requests || request.persistent || request.type == PM_RECORD_POST_ANY ||
        cached->number || pm_map_get(&pm_requests.entries, (uintptr_t)handle, 0)) {
        struct pm_request copy = request; /* so that the usual case stays in registers */
        pm_request_begin_slowly(s, handle, &copy);
        return;
    }
    *cached =
        (struct pm_cached_request){handle, request.type, pm_request_record_inline(s, &request, 0)};
}

/* Tracks a new handle whose start is recorded under `number`. */
void pm_request_track(struct pm_stream *s, MPI_Request handle, const struct pm_request *request,
                      uint64_t number);

/* Whether a receive that ended with `result` has taken its message. */
bool pm_message_arrived(int result);

void pm_trace_start(struct pm_stream *s, int count, const MPI_Request *requests);

/* These two run before the call. */
void pm_trace_cancel(const struct pm_stream *s, const MPI_Request *request);
void pm_trace_request_free(struct pm_stream *s, const MPI_Request *request);

/* Replaces ignored statuses by the stream's own if the trace may need them, which it always may if
 * another thread can cancel a request. MPI_STATUS_IGNORE == MPI_STATUSES_IGNORE. */
PM_INLINE MPI_Status *pm_statuses_to_use(const struct pm_stream *s, MPI_Status *statuses)
{
    return statuses == MPI_STATUS_IGNORE && (pm_tracer.concurrent || pm_requests.need_status)
               ? s->statuses
               : statuses;
}

MPI_Status *pm_trace_save_many_requests(struct pm_stream *s, int count, const MPI_Request *requests,
                                        MPI_Status *statuses);

/* Before a wait or test: saves the handles, which MPI overwrites, and returns the statuses to call
 * MPI with. */
PM_INLINE MPI_Status *pm_trace_save_requests(struct pm_stream *s, int count,
                                             const MPI_Request *requests, MPI_Status *statuses)
{
    if (PM_UNLIKELY(count != 1 || !requests || !s->handle_room))
        return pm_trace_save_many_requests(s, count, requests, statuses);
    statuses = pm_statuses_to_use(s, statuses);
    s->handle_count = 1;
    s->handles[0] = requests[0];
    return statuses;
}

void pm_request_complete(struct pm_stream *s, MPI_Request handle, const MPI_Status *status);

/* The saved handle at `index` has completed. `status` is NULL if there is none. */
PM_INLINE void pm_request_done(struct pm_stream *s, int index, const MPI_Status *status)
{
    if (index < 0 || index >= s->handle_count)
        return;
    MPI_Request handle = s->handles[index];
    struct pm_cached_request *cached = pm_cache_slot(handle);
    if (PM_UNLIKELY(!s->caches_requests || !cached->number || cached->handle != handle)) {
        pm_request_complete(s, handle, status);
        return;
    }
    PM_RECORD(s, DONE_LATELY, s->requests - cached->number / PM_TRACE_THREADS);
    cached->number = 0;
}

/* These two run also after a failure. `indices` is NULL if all requests are meant. */
PM_INLINE void pm_trace_completed_one(struct pm_stream *s, int result, const int *flag,
                                      const int *index, const MPI_Status *status)
{
    if ((result == MPI_SUCCESS || pm_message_arrived(result)) && (!flag || *flag))
        pm_request_done(s, index ? *index : 0, status == MPI_STATUS_IGNORE ? NULL : status);
}

void pm_trace_completed_many(struct pm_stream *s, int result, const int *flag, const int *count,
                             const int *indices, const MPI_Status *statuses);

#endif
