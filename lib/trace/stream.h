/* Each thread's stream: a bounded buffer, and the file that it is emptied into.
 * A stream belongs to one thread at a time. No function here changes errno. */
#ifndef PM_TRACE_STREAM_H
#define PM_TRACE_STREAM_H

#include "lib/trace/tracer.h"

#pragma GCC visibility push(hidden)

enum { PM_KNOWN_COMMS = 16 };

struct pm_stream {
    uint8_t *cursor, *full; /* a record of any size fits while cursor < full */
    struct pm_trace_buffer *buffer;
    uint64_t time, useful; /* as last recorded */
    uint64_t flush_due;    /* a tick */
    uint64_t requests;     /* begun so far */
    int thread;

    /* The call in progress, or the last one. */
    uintptr_t frame; /* 0 outside MPI */
    unsigned slot;
    uint32_t types_freed, comms_freed; /* the tracer's, as the call began */
    uint64_t polls; /* calls that it stands for; 0 once its LEAVE is written */
    bool spinning;  /* it was a poll that failed */
    bool wants_bytes;
    const struct pm_counter *counter; /* the monitor's, or NULL if that does not time the call */
    uint64_t ticks_before, bytes_before;
    uint64_t left; /* without a counter, the tick of its return */
    const struct pm_lane *lane;

    struct {
        MPI_Comm handle;
        uint32_t serial, comms_freed;
    } comms[PM_KNOWN_COMMS];

    /* What a wait or test was given, and statuses to lend it. */
    MPI_Request *handles;
    MPI_Status *statuses;
    int handle_count, handle_room;

    uint8_t sites_named[PM_TRACE_SLOTS / 8], regions_named[PM_TRACE_REGIONS / 8];
    bool taken;
    struct pm_trace_header header;
    char buffer_path[PM_TRACE_TEXT + 32];
};

extern _Thread_local struct pm_stream *pm_own_stream;

/* Makes the run's folder and the calling thread's stream, or warns and returns -1. A thread that
 * ends calls `parting` with its stream. */
int pm_streams_start(void (*parting)(struct pm_stream *));

/* Gives the calling thread a stream: that of a thread that has ended, or a new one. May be NULL. */
struct pm_stream *pm_stream_adopt(void);

/* Empties the buffer, into the file as far as the limit and the disk allow. */
void pm_stream_flush(struct pm_stream *s);

/* Ends this rank's trace early, with one warning. `error` is an errno. */
void pm_streams_fail(enum pm_trace_ending ending, int error);

/* Calls `last_words` for each stream and completes its file. No thread may be calling MPI. */
void pm_streams_stop(void (*last_words)(struct pm_stream *));

/* Adds the ticks around the barriers to the header of the first thread's completed file. */
void pm_streams_note_rounds(uint64_t rounds[PM_TRACE_ROUNDS][2]);

static inline void pm_stream_commit(struct pm_stream *s, uint8_t *end)
{
    s->cursor = end;
    atomic_store_explicit(&s->buffer->used, end - s->buffer->records, memory_order_release);
}

/* Writes a record's type and numbers, and returns their end for pm_stream_commit. */
static inline __attribute__((always_inline)) uint8_t *
pm_stream_encode(struct pm_stream *s, enum pm_record_type type, const uint64_t *numbers)
{
    if (__builtin_expect(s->cursor >= s->full, 0))
        pm_stream_flush(s);
    return pm_record_encode(s->cursor, type, numbers);
}

#define PM_ENCODE(s, type, ...)                                                                    \
    pm_stream_encode(s, PM_RECORD_##type, (const uint64_t[PM_TRACE_NUMBERS]){__VA_ARGS__})
#define PM_RECORD(s, type, ...) pm_stream_commit(s, PM_ENCODE(s, type, __VA_ARGS__))

#pragma GCC visibility pop

#endif
