/* What the parts of the replay share. */
#ifndef PM_TRACE_ENGINE_H
#define PM_TRACE_ENGINE_H

#include "reporter/trace/heap.h"
#include "reporter/trace/reader.h"
#include "reporter/trace/replay.h"

/* When and where a rank began its part of a message or collective. */
struct pm_arrival {
    bool happened;
    int row;
    uint32_t site;
    int64_t time, ideal;
};

/* The unmatched messages of one sender, receiver, communicator and tag, in order. Either all lack
 * their send or all lack their receive, but a probe may have added a last one that lacks both. An
 * empty channel is removed. */
struct pm_channel {
    struct pm_message *first, *last;
};

/* One rank's part of a message or collective, from its start until a call completes it. */
struct pm_part {
    enum { PM_SENDING, PM_RECEIVING, PM_PROBING, PM_JOINING, PM_CANCELLED } role;
    struct pm_message *message;       /* NULL if nothing is known of it */
    struct pm_collective *collective; /* for PM_JOINING */
    struct pm_event event;            /* to be emitted on completion */
    bool abandoned;                   /* its request was freed, so nobody waits */
    bool synchronizes;                /* no member can leave before all have entered */
    int member, root;                 /* places in the collective; -1 for no root */
    PM_LIST(int) neighbors;
};

/* What a thread does next. */
struct pm_step {
    enum pm_record_type type; /* ENTER, LEAVE, REGION or END */
    int64_t time, left;       /* for a call, its entry and its return */
    int64_t useful;           /* since the last call */
    uint32_t site;
    uint64_t calls, bytes;
    PM_LIST(struct pm_record) details; /* also regions that opened or closed */
};

struct pm_open_region {
    uint32_t name;
    int64_t since;
    bool closed; /* but its LEAVE has not been emitted yet */
};

/* The replay of one thread. */
struct pm_player {
    int row, rank, node;
    struct pm_reader reader;
    bool waiting;
    uint64_t tick;
    int64_t now, ideal; /* of its last event */
    struct pm_step step;
    PM_LIST(struct pm_part) parts; /* that its call completes */
    PM_LIST(struct pm_open_region) regions;
};

struct pm_engine {
    const struct pm_archive *archive;
    struct pm_listener listener;
    struct pm_findings findings;
    struct pm_player *players; /* by row */
    int *playing;              /* by rank: its threads that have not ended */
    struct pm_heap queue;
    int64_t slack; /* how far the clocks of two ranks may be apart */
    int64_t
        timeout; /* ns past a call's return to wait for its cause, which a skewed clock delays */
    struct pm_map requests, channels, collectives;
};

static inline int64_t pm_later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* replay.c */
void pm_emit(struct pm_engine *e, struct pm_player *p, struct pm_event event);
void pm_wake(struct pm_engine *e, int rank); /* something that it may wait for has happened */
void pm_note_precedence(struct pm_engine *e, const struct pm_arrival *cause,
                        const struct pm_player *effect);

/* steps.c: reads the player's next step. */
void pm_read_step(const struct pm_archive *archive, struct pm_player *p);

/* regions.c: applies a REGION record, or shows what other threads have closed. */
void pm_switch_region(struct pm_engine *e, struct pm_player *p, const struct pm_record *record);
void pm_settle_regions(struct pm_engine *e, struct pm_player *p);

/* messages.c and collectives.c each take a part through four steps. Begin returns false if the
 * record cannot be followed. Timeout gives the ns to wait for the other side, or -1 if there is no
 * need. Finish moves the player's clocks. Release frees the part, in any state. */
bool pm_message_begin(struct pm_engine *e, const struct pm_arrival *arrival,
                      const struct pm_record *record, struct pm_part *part);
int64_t pm_message_timeout(const struct pm_engine *e, const struct pm_part *part);
void pm_message_finish(struct pm_engine *e, struct pm_player *p, struct pm_part *part,
                       struct pm_arrival *last_sender);
void pm_message_release(struct pm_part *part);
void pm_channels_clear(struct pm_engine *e);

bool pm_collective_begin(struct pm_engine *e, const struct pm_arrival *arrival,
                         const struct pm_record *record, uint64_t bytes, struct pm_part *part);
int64_t pm_collective_timeout(const struct pm_engine *e, const struct pm_part *part);
void pm_collective_finish(struct pm_engine *e, struct pm_player *p, const struct pm_part *part);
void pm_collective_release(struct pm_engine *e, struct pm_part *part);
void pm_collectives_clear(struct pm_engine *e);

#endif
