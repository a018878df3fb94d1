#include "lib/trace/call.h"

#include <string.h>

_Static_assert((int)PM_SLOTS <= (int)PM_TRACE_SLOTS && (int)PM_REGIONS <= (int)PM_TRACE_REGIONS,
               "a stream can name all sites and regions of a page");

/* For threads whose useful time is unknown. */
static const double POLL_GAP_NS = 1000;

#define LOAD(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)

/* Raises `*last` to `now`, and returns by how much. Cores may be a few ticks apart. */
static inline uint64_t advance(uint64_t *last, uint64_t now)
{
    uint64_t step = now > *last ? now - *last : 0;

    *last += step;
    return step;
}

static inline bool is_new(uint8_t *bits, unsigned index)
{
    if (__builtin_expect(bits[index / 8] >> index % 8 & 1, 1))
        return false;
    bits[index / 8] |= 1 << index % 8;
    return true;
}

static uint8_t *put_text(uint8_t *to, const char *text)
{
    size_t length = strnlen(text, PM_TRACE_TEXT - 1);

    memcpy(to, text, length);
    to[length] = 0;
    return to + length + 1;
}

static __attribute__((noinline)) void name_site(struct pm_stream *s, unsigned slot, int call)
{
    const struct pm_page *page = pm_tracer.host->page;
    uint32_t module = slot < PM_SITES ? page->sites[slot].module : 0;
    uint8_t *end = PM_ENCODE(s, SITE, slot, module ? page->sites[slot].offset : 0);

    end = put_text(end, pm_call_name(call));
    pm_stream_commit(s, put_text(end, module ? page->modules[module - 1] : ""));
}

static inline void record_bytes(struct pm_stream *s)
{
    if (s->bytes) {
        PM_RECORD(s, BYTES, *s->bytes - s->bytes_before);
        s->bytes = NULL;
    }
}

void pm_trace_await_bytes(struct pm_stream *s)
{
    if (s->lane && LOAD(s->lane->mpi) & 1) {
        s->bytes = &s->lane->counters[LOAD(s->lane->slot)].bytes;
        s->bytes_before = *s->bytes;
    }
}

static inline struct pm_stream *own_stream(void)
{
    if (!LOAD(pm_tracer.recording))
        return NULL;
    return pm_own_stream ? pm_own_stream : pm_stream_adopt();
}

struct pm_stream *pm_trace_enter(int call, uintptr_t frame)
{
    struct pm_stream *s = own_stream();

    /* A call from inside another is deeper on the stack. One that is not follows an exception or a
     * longjmp out of the last one, which then has no LEAVE. */
    if (!s || frame < s->frame)
        return NULL;
    s->frame = frame;
    s->types_freed = LOAD(pm_tracer.types_freed);
    s->comms_freed = LOAD(pm_tracer.comms_freed);
    if (!s->lane)
        s->lane = pm_tracer.host->lane();

    uint64_t watch = s->lane ? LOAD(s->lane->mpi) : 0, now, useful = 0;
    unsigned slot = PM_SITES + call;
    if (watch & 1) {
        /* The monitor's own figure, so that the replay agrees with the report. */
        now = LOAD(s->lane->entered);
        slot = LOAD(s->lane->slot);
        uint64_t elapsed = pm_watch_value(LOAD(pm_tracer.host->page->elapsed), now);
        uint64_t mpi = pm_watch_value(watch, now);
        useful = advance(&s->useful, elapsed > mpi ? elapsed - mpi : 0);
    } else { /* paused, or a thread without a lane */
        now = pm_clock_read(pm_tracer.clock);
    }

    if (now >= s->flush_due)
        pm_stream_flush(s);
    if (s->failed_poll && slot == s->slot && !useful &&
        (double)(now - s->time) * s->header.ns_per_tick < POLL_GAP_NS) {
        pm_stream_commit(s, s->failed_poll);
        s->time = s->entered;
        s->polls++;
    } else {
        record_bytes(s);
        if (is_new(s->sites_named, slot))
            name_site(s, slot, call);
        PM_RECORD(s, ENTER, slot, advance(&s->time, now), useful);
        s->slot = slot;
        s->entered = s->time;
        s->polls = 1;
    }
    s->failed_poll = NULL;
    return s;
}

void pm_trace_leave(struct pm_stream *s)
{
    PM_RECORD(s, LEAVE, advance(&s->time, pm_clock_read(pm_tracer.clock)), s->polls);
    s->frame = 0;
}

void pm_trace_leave_poll(struct pm_stream *s, bool found)
{
    if (!found && s->cursor < s->full)
        s->failed_poll = s->cursor;
    pm_trace_leave(s);
}

void pm_trace_region(int index, bool begin)
{
    struct pm_stream *s = own_stream();

    if (!s)
        return;
    if (!s->frame)
        record_bytes(s);
    if (is_new(s->regions_named, index)) {
        uint8_t *end = PM_ENCODE(s, REGION_NAME, index);
        pm_stream_commit(s, put_text(end, pm_tracer.host->page->regions[index].name));
    }
    PM_RECORD(s, REGION, index, advance(&s->time, pm_clock_read(pm_tracer.clock)), begin);
    s->failed_poll = NULL;
}

void pm_trace_end(struct pm_stream *s)
{
    uint64_t now = pm_clock_read(pm_tracer.clock);
    int64_t totals[PM_TOTALS];

    record_bytes(s);
    pm_page_totals(pm_tracer.host->page, now, totals);
    if (s->thread == 0)
        PM_RECORD(s, END, advance(&s->time, now), advance(&s->useful, totals[PM_TOTAL_USEFUL]));
}
