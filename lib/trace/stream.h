/* Each thread's stream: a bounded buffer, and the file that it is emptied into.
 * A stream belongs to one thread at a time. No function here changes errno. */
#ifndef PM_TRACE_STREAM_H
#define PM_TRACE_STREAM_H

#include "lib/model/hash.h"
#include "lib/stack/nesting.h"
#include "lib/trace/tracer.h"

enum { PM_KNOWN_COMMS = 16, PM_KNOWN_SITES = 256 };

/* Cache entries. These two are valid while their `freed` equals pm_tracer.freed. */
struct pm_known_comm {
    MPI_Comm handle;
    uint32_t serial;
    uint64_t freed;
    uint64_t *sequence; /* counts its collectives, which no two threads may call at once */
};

struct pm_known_type {
    MPI_Datatype handle;
    uint64_t freed, size;
};

struct pm_known_site {
    uint64_t key;
    unsigned slot;
    const struct pm_counter *counter;
};

struct pm_stream {
    uint8_t *cursor, *full; /* a record of any size fits while cursor < full */
    struct pm_trace_buffer *buffer;
    uint64_t time, useful; /* as last recorded */
    uint64_t flush_due;    /* a tick */
    uint64_t requests;     /* begun so far */
    int thread;
    bool caches_requests; /* see pm_cached_request */

    /* The call in progress, or the last one. */
    uintptr_t frame; /* 0 outside MPI */
    uint64_t key;    /* of its site */
    uint64_t freed;  /* pm_tracer.freed as the call began */
    uint64_t polls;  /* how many calls its record covers; 0 once its LEAVE is written */
    bool spinning;   /* it was a poll that failed */
    bool wants_bytes;
    const struct pm_counter *counter; /* the monitor's, or NULL if that does not time the call */
    uint64_t bytes_before;
    uint64_t left; /* without a counter, the tick of its return */
    const struct pm_lane *lane;

    struct pm_known_comm comm; /* the last one used */
    struct pm_known_comm comms[PM_KNOWN_COMMS];
    struct pm_known_type type;
    struct pm_known_site sites[PM_KNOWN_SITES];

    /* What a wait or test was given, and statuses for it if the program ignores them. */
    MPI_Request *handles;
    MPI_Status *statuses;
    int handle_count, handle_room;
    bool has_abandoned; /* a call was left, but may yet return and write to `statuses` */

    struct pm_nesting nesting;

    uint8_t sites_named[PM_TRACE_SLOTS / 8], regions_named[PM_TRACE_REGIONS / 8];
    bool taken;
    struct pm_trace_header header;
    char buffer_path[PM_TRACE_TEXT + 32];
};

PM_EXTERN _Thread_local struct pm_stream *pm_own_stream;

/* Makes the run's folder and the calling thread's stream, or warns and returns -1. A thread that
 * ends calls `on_thread_exit` with its stream. */
int pm_streams_start(void (*on_thread_exit)(struct pm_stream *));

/* Gives the calling thread a stream: that of a thread that has ended, or a new one. May be NULL. */
struct pm_stream *pm_stream_adopt(void);

/* Empties the buffer, into the file as far as the limit and the disk allow. */
void pm_stream_flush(struct pm_stream *s);

/* Ends this rank's trace early, with one warning. `error` is an errno. */
void pm_streams_fail(enum pm_trace_ending ending, int error);

/* Calls `write_last_record` for each stream and completes its file. No thread may be in MPI. */
void pm_streams_stop(void (*write_last_record)(struct pm_stream *));

/* Adds the ticks around the barriers to the header of the first thread's completed file. */
void pm_streams_note_rounds(uint64_t rounds[PM_TRACE_ROUNDS][2]);

/* Where to write up to PM_TRACE_RECORD_BYTES. They count once their end is committed. */
PM_INLINE uint8_t *pm_stream_room(struct pm_stream *s)
{
    if (PM_UNLIKELY(s->cursor >= s->full))
        pm_stream_flush(s);
    return s->cursor;
}

PM_INLINE void pm_stream_commit(struct pm_stream *s, uint8_t *end)
{
    s->cursor = end;
    atomic_store_explicit(&s->buffer->used, end - s->buffer->records, memory_order_release);
}

#define PM_PUT(to, type, ...)                                                                      \
    pm_record_encode(to, PM_RECORD_##type, (const uint64_t[PM_TRACE_NUMBERS]){__VA_ARGS__})
#define PM_PACKS(type, ...)                                                                        \
    pm_record_packs(PM_RECORD_##type, (const uint64_t[PM_TRACE_NUMBERS]){__VA_ARGS__})
#define PM_ENCODE(s, type, ...) PM_PUT(pm_stream_room(s), type, __VA_ARGS__)
#define PM_RECORD(s, type, ...) pm_stream_commit(s, PM_ENCODE(s, type, __VA_ARGS__))

#endif
