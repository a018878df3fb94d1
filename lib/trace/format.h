/* The raw trace, version 1: what the layer writes and popmeter-trace reads.
 *
 * Each thread has one stream, DIR/raw/LAUNCH/RANK.THREAD: a header, then records. A record is a
 * byte for its type, its numbers (LEB128), then its texts (each ends in a zero). If
 * PM_RECORD_PACKED is set in the type, the numbers are bit fields instead, the lowest first. Times
 * are ticks since the stream's previous time. A stream may end anywhere, also within a record.
 *
 * Streams are kept, so this is a stored format: add record types at the end, and raise the version
 * for any other change.
 */
#ifndef PM_TRACE_FORMAT_H
#define PM_TRACE_FORMAT_H

#include <endian.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define PM_TRACE_MAGIC "poptrace"
#define PM_TRACE_BUFFER_SUFFIX ".trace"

enum {
    PM_TRACE_VERSION = 1,
    PM_TRACE_THREADS = 256, /* of a rank, at one time */
    PM_TRACE_SLOTS = 2048,  /* call sites of a stream */
    PM_TRACE_REGIONS = 1024,
    PM_TRACE_ROUNDS = 12, /* barriers that compare the clocks of nodes */
    PM_TRACE_NUMBERS = 6,
    PM_TRACE_TEXT = 256,
    PM_TRACE_RECORD_BYTES = 1 + 10 * PM_TRACE_NUMBERS + 2 * PM_TRACE_TEXT,
    PM_TRACE_BUFFER_BYTES = 256 << 10,
};

/* `comm` is a serial number within the rank, and `peer` a rank in that communicator (or in its
 * remote group). `useful` is the rank's useful time since the previous such figure. `request` is
 * the request's count in its stream, from 1, times PM_TRACE_THREADS, plus that stream's thread. In
 * the record that starts it, 1 stands for that number. */
enum pm_record_type {
    PM_RECORD_SITE = 1,    /* slot, offset; texts: call, module */
    PM_RECORD_REGION_NAME, /* index; text */
    PM_RECORD_COMM,        /* comm, identity, own rank, size, remote size */
    PM_RECORD_MEMBERS,     /* world rank, stride (32-bit), count: both groups of the last COMM */
    PM_RECORD_ENTER,       /* slot, time, useful */
    PM_RECORD_LEAVE,       /* time, calls (more than one for a run of polls) */
    PM_RECORD_NEXT, /* time, slot, time: a LEAVE of one call, and an ENTER after useful time only */
    PM_RECORD_REGION, /* index, time, 1 for a begin */
    PM_RECORD_END,    /* time, useful */
    /* The rest stand between ENTER and LEAVE. */
    PM_RECORD_SEND,        /* comm, peer, tag, request or 0, bytes, pm_send_mode */
    PM_RECORD_RECEIVE,     /* comm, peer, tag */
    PM_RECORD_PROBE,       /* comm, peer, tag */
    PM_RECORD_POST,        /* comm, peer, tag, request */
    PM_RECORD_POST_ANY,    /* comm, 0, 0, request: a MATCHED names the peer and tag later */
    PM_RECORD_DONE,        /* request */
    PM_RECORD_MATCHED,     /* request, peer, tag */
    PM_RECORD_CANCELLED,   /* request */
    PM_RECORD_FREED,       /* request */
    PM_RECORD_COLLECTIVE,  /* comm, pm_operation, root + 1, request or 0, sequence, repetition */
    PM_RECORD_NEIGHBOR,    /* peer that the last COLLECTIVE receives from */
    PM_RECORD_UNKNOWN,     /* communication that cannot be followed, as with another world */
    PM_RECORD_BYTES,       /* that the call's collective contributed */
    PM_RECORD_DONE_LATELY, /* a DONE for this stream's request, so many before its latest */
    PM_RECORD_TYPES,
    PM_RECORD_PACKED = 0x80,
};

struct pm_record_shape {
    uint8_t numbers, texts;
    uint8_t packed_bytes,
        bits[PM_TRACE_NUMBERS]; /* with the type's byte; 0 if it is never packed */
};

static const struct pm_record_shape pm_record_shapes[PM_RECORD_TYPES] = {
    [PM_RECORD_SITE] = {.numbers = 2, .texts = 2},
    [PM_RECORD_REGION_NAME] = {.numbers = 1, .texts = 1},
    [PM_RECORD_COMM] = {.numbers = 5},
    [PM_RECORD_MEMBERS] = {.numbers = 3},
    [PM_RECORD_ENTER] = {.numbers = 3},
    [PM_RECORD_LEAVE] = {.numbers = 2},
    [PM_RECORD_NEXT] = {3, 0, 6, {16, 11, 13}},
    [PM_RECORD_REGION] = {.numbers = 3},
    [PM_RECORD_END] = {.numbers = 2},
    [PM_RECORD_SEND] = {6, 0, 8, {6, 12, 15, 1, 20, 2}},
    [PM_RECORD_RECEIVE] = {3, 0, 6, {8, 16, 16}},
    [PM_RECORD_PROBE] = {.numbers = 3},
    [PM_RECORD_POST] = {4, 0, 6, {7, 16, 16, 1}},
    [PM_RECORD_POST_ANY] = {4, 0, 3, {15, 0, 0, 1}},
    [PM_RECORD_DONE] = {.numbers = 1},
    [PM_RECORD_MATCHED] = {.numbers = 3},
    [PM_RECORD_CANCELLED] = {.numbers = 1},
    [PM_RECORD_FREED] = {.numbers = 1},
    [PM_RECORD_COLLECTIVE] = {6, 0, 7, {8, 5, 11, 1, 23, 0}},
    [PM_RECORD_NEIGHBOR] = {.numbers = 1},
    [PM_RECORD_BYTES] = {1, 0, 2, {8}},
    [PM_RECORD_DONE_LATELY] = {1, 0, 2, {8}},
};

static inline __attribute__((always_inline)) bool pm_record_packs(enum pm_record_type type,
                                                                  const uint64_t *numbers)
{
    const struct pm_record_shape *shape = &pm_record_shapes[type];
    uint64_t excess = !shape->packed_bytes;

#pragma GCC unroll 6
    for (int i = 0; i < shape->numbers; i++)
        excess |= numbers[i] >> shape->bits[i];
    return !excess;
}

/* Writes a record's type and numbers, and returns their end. It may write up to 8 bytes past that.
 * With a constant `type`, a packed record is a few shifts and one store. */
static inline __attribute__((always_inline)) uint8_t *
pm_record_encode(uint8_t *to, enum pm_record_type type, const uint64_t *numbers)
{
    const struct pm_record_shape *shape = &pm_record_shapes[type];

    if (__builtin_expect(pm_record_packs(type, numbers), 1)) {
        uint64_t word = 0;
#pragma GCC unroll 6
        for (int i = shape->numbers - 1; i >= 0; i--)
            word = word << shape->bits[i] | numbers[i];
        word = htole64(word << 8 | PM_RECORD_PACKED | type);
        memcpy(to, &word, sizeof word);
        return to + shape->packed_bytes;
    }
    *to++ = type;
#pragma GCC unroll 6
    for (int i = 0; i < shape->numbers; i++) {
        uint64_t number = numbers[i];
        for (; number > 0x7f; number >>= 7)
            *to++ = number | 0x80;
        *to++ = number;
    }
    return to;
}

enum pm_send_mode { PM_SEND_STANDARD, PM_SEND_BUFFERED, PM_SEND_SYNCHRONOUS };

enum pm_operation {
    PM_OP_BARRIER,
    PM_OP_BCAST,
    PM_OP_GATHER,
    PM_OP_GATHERV,
    PM_OP_SCATTER,
    PM_OP_SCATTERV,
    PM_OP_ALLGATHER,
    PM_OP_ALLGATHERV,
    PM_OP_ALLTOALL,
    PM_OP_ALLTOALLV,
    PM_OP_ALLTOALLW,
    PM_OP_ALLREDUCE,
    PM_OP_REDUCE,
    PM_OP_REDUCE_SCATTER,
    PM_OP_REDUCE_SCATTER_BLOCK,
    PM_OP_SCAN,
    PM_OP_EXSCAN,
    PM_OP_NEIGHBORS,
    PM_OP_CREATE, /* of a communicator, window or file */
    PM_OP_JOINT,  /* any other call that all members of a window or file make */
    PM_OPERATIONS
};

enum pm_trace_ending {
    PM_ENDING_OPEN, /* the rank runs, or has died */
    PM_ENDING_COMPLETE,
    PM_ENDING_LIMIT,
    PM_ENDING_ERROR,
    PM_ENDING_THREADS, /* more than PM_TRACE_THREADS */
};

struct pm_trace_instant {
    uint64_t tick;
    int64_t ns; /* since the epoch, by the node's clock as it stood when the rank started */
};

/* In the byte order of the machine. It is rewritten in place, which works on a full disk. */
struct pm_trace_header {
    char magic[8];
    uint32_t version, ending;
    int32_t error; /* errno, for PM_ENDING_ERROR */
    int32_t rank, ranks, thread, pid;
    uint32_t clock; /* pm_clock_kind */
    uint64_t launch;
    double ns_per_tick;                  /* first estimate */
    struct pm_trace_instant first, last; /* the rank's start, and the latest sign of life */
    uint64_t rounds[PM_TRACE_ROUNDS][2]; /* ticks around each barrier; 0 if there was none */
    char host[72], run_dir[PM_TRACE_TEXT];
};

_Static_assert(sizeof(struct pm_trace_header) == 608, "the header is a stored format");

/* The records that are not yet in the stream. It is a mapped file in the run's node-local folder,
 * so it outlives a rank that is killed. */
struct pm_trace_buffer {
    char magic[8];
    char stream[4096];
    _Atomic uint64_t offset; /* where `records` belong in the stream */
    _Atomic uint64_t used;
    /* The last call has no LEAVE yet. If the word at offset `watched` of the rank's counter page
     * has grown past `ticks_before`, it has returned after that many ticks. */
    volatile uint64_t watched, ticks_before;
    uint8_t records[PM_TRACE_BUFFER_BYTES];
};

#endif
