/* MPI may hand a handle out again while it is still in the table: one handle stands for all sends
 * that completed at once, and a wait in another thread frees its handles before it returns. So each
 * thread keeps its own entry for a handle, and looks at the others' only if it has none. */
#include "lib/trace/requests.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct entry {
    struct pm_request request;
    uint64_t number; /* 0 while a persistent request is inactive */
    uint64_t repetitions;
    bool cancelling;
};

struct pm_requests pm_requests = {.entries = PM_MAP(struct entry)};
static int threads; /* one more than the highest thread that has had an entry */

static bool needs_status(const struct entry *entry)
{
    return entry->number && (entry->cancelling || entry->request.type == PM_RECORD_POST_ANY);
}

/* Moves a request from the cache to the table, which handles all the rarer cases. */
static void evict(MPI_Request handle)
{
    struct pm_cached_request *cached = pm_cache_slot(handle);

    if (!cached->number || cached->handle != handle)
        return;
    struct entry *entry = pm_map_put(&pm_requests.entries, (uintptr_t)handle, 0);
    if (entry)
        *entry = (struct entry){.request.type = cached->type, .number = cached->number};
    else
        pm_streams_fail(PM_ENDING_ERROR, ENOMEM);
    threads = threads ? threads : 1;
    cached->number = 0;
}

static struct entry *find(const struct pm_stream *s, MPI_Request handle)
{
    evict(handle);
    struct entry *entry = pm_map_get(&pm_requests.entries, (uintptr_t)handle, s->thread);

    for (int thread = 0; !entry && thread < threads; thread++)
        if (thread != s->thread)
            entry = pm_map_get(&pm_requests.entries, (uintptr_t)handle, thread);
    return entry;
}

uint64_t pm_request_record(struct pm_stream *s, const struct pm_request *r, uint64_t repetition)
{
    return pm_request_record_inline(s, r, repetition);
}

void pm_request_track(struct pm_stream *s, MPI_Request handle, const struct pm_request *request,
                      uint64_t number)
{
    pm_tracer_lock();
    evict(handle);
    struct entry *entry = pm_map_put(&pm_requests.entries, (uintptr_t)handle, s->thread);
    if (entry) {
        if (entry->number)
            PM_RECORD(s, FREED, entry->number);
        pm_requests.need_status -= needs_status(entry);
        *entry = (struct entry){.request = *request, .number = number};
        pm_requests.need_status += needs_status(entry);
        threads = s->thread < threads ? threads : s->thread + 1;
    } else {
        pm_streams_fail(PM_ENDING_ERROR, ENOMEM);
    }
    pm_tracer_unlock();
}

void pm_request_begin_slowly(struct pm_stream *s, MPI_Request handle,
                             const struct pm_request *request)
{
    pm_request_track(s, handle, request,
                     request->persistent ? 0 : pm_request_record(s, request, 0));
}

void pm_trace_start(struct pm_stream *s, int count, const MPI_Request *requests)
{
    for (int i = 0; i < count; i++) {
        pm_tracer_lock();
        struct entry *entry = find(s, requests[i]), started = {0};
        if (entry && !entry->number) {
            entry->number = (s->requests + 1) * PM_TRACE_THREADS + s->thread;
            entry->repetitions++;
            pm_requests.need_status += needs_status(entry);
            started = *entry;
        }
        pm_tracer_unlock();
        if (started.number)
            pm_request_record(s, &started.request, started.repetitions);
    }
}

void pm_trace_cancel(const struct pm_stream *s, const MPI_Request *request)
{
    pm_tracer_lock();
    struct entry *entry = request ? find(s, *request) : NULL;
    if (entry && entry->number) {
        pm_requests.need_status += !needs_status(entry);
        entry->cancelling = true;
    }
    pm_tracer_unlock();
}

void pm_trace_request_free(struct pm_stream *s, const MPI_Request *request)
{
    pm_tracer_lock();
    struct entry *entry = request ? find(s, *request) : NULL;
    if (entry) {
        /* Nobody will learn the outcome. A receive is nearly always cancelled in time. */
        if (entry->cancelling && entry->request.type != PM_RECORD_SEND)
            PM_RECORD(s, CANCELLED, entry->number);
        else if (entry->number)
            PM_RECORD(s, FREED, entry->number);
        pm_requests.need_status -= needs_status(entry);
        pm_map_remove(&pm_requests.entries, entry);
    }
    pm_tracer_unlock();
}

static __attribute__((noinline)) bool make_room(struct pm_stream *s, int count)
{
    free(s->handles);
    if (!s->has_abandoned)
        free(s->statuses);
    size_t room = count < 1 << 20 ? 2 * count : count;
    s->handles = calloc(room, sizeof(MPI_Request));
    s->statuses = calloc(room, sizeof(MPI_Status));
    s->handle_room = s->handles && s->statuses ? (int)room : 0;
    if (!s->handle_room)
        pm_streams_fail(PM_ENDING_ERROR, ENOMEM);
    return s->handle_room > 0;
}

MPI_Status *pm_trace_save_many_requests(struct pm_stream *s, int count, const MPI_Request *requests,
                                        MPI_Status *statuses)
{
    s->handle_count = 0;
    if (count <= 0 || !requests || (count > s->handle_room && !make_room(s, count)))
        return statuses;
    s->handle_count = count;
    memcpy(s->handles, requests, count * sizeof(MPI_Request));
    return pm_statuses_to_use(s, statuses);
}

static int class_of(int result)
{
    int class = result;

    if (result != MPI_SUCCESS)
        pm_tracer.mpi.Error_class(result, &class);
    return class;
}

bool pm_message_arrived(int result)
{
    return result == MPI_SUCCESS || class_of(result) == MPI_ERR_TRUNCATE;
}

void pm_request_complete(struct pm_stream *s, MPI_Request handle, const MPI_Status *status)
{
    pm_tracer_lock();
    struct entry *entry = find(s, handle);
    if (entry && entry->number) {
        int cancelled = 0;
        if (entry->cancelling && status)
            pm_tracer.mpi.Test_cancelled(status, &cancelled);
        if (cancelled)
            PM_RECORD(s, CANCELLED, entry->number);
        else if (entry->request.type == PM_RECORD_POST_ANY && status)
            PM_RECORD(s, MATCHED, entry->number, (uint32_t)status->MPI_SOURCE,
                      (uint32_t)status->MPI_TAG);
        else if (entry->number % PM_TRACE_THREADS == (uint64_t)s->thread)
            PM_RECORD(s, DONE_LATELY, s->requests - entry->number / PM_TRACE_THREADS);
        else
            PM_RECORD(s, DONE, entry->number);
        pm_requests.need_status -= needs_status(entry);
        entry->number = 0;
        entry->cancelling = false;
        if (!entry->request.persistent)
            pm_map_remove(&pm_requests.entries, entry);
    }
    pm_tracer_unlock();
}

void pm_trace_completed_many(struct pm_stream *s, int result, const int *flag, const int *count,
                             const int *indices, const MPI_Status *statuses)
{
    bool mixed = class_of(result) == MPI_ERR_IN_STATUS;

    if (!mixed && (result != MPI_SUCCESS || (flag && !*flag)))
        return;
    for (int i = 0, done = count ? *count : s->handle_count; i < done; i++) {
        const MPI_Status *status = statuses == MPI_STATUSES_IGNORE ? NULL : &statuses[i];
        if (!mixed || !status || class_of(status->MPI_ERROR) != MPI_ERR_PENDING)
            pm_request_done(s, indices ? indices[i] : i, status);
    }
}
