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
    const struct pm_page *page = pm_tracer.page;
    uint32_t module = slot < PM_SITES ? page->sites[slot].module : 0;
    uint8_t *end = PM_ENCODE(s, SITE, slot, module ? page->sites[slot].offset : 0);

    end = put_text(end, pm_call_name(call));
    pm_stream_commit(s, put_text(end, module ? page->modules[module - 1] : ""));
}

/* Reading the clock would be half of what the trace adds to a call. The monitor reads it anyway,
 * just after our wrapper returns, so a call's LEAVE is written later from the monitor's counter. */
static inline void settle(struct pm_stream *s, uint64_t now)
{
    if (!s->polls)
        return;
    const struct pm_counter *counter = s->counter;
    uint64_t left = counter ? s->time + counter->ticks - s->ticks_before : s->left;

    s->buffer->watched = 0;
    PM_RECORD(s, LEAVE, advance(&s->time, left < now ? left : now), s->polls);
    if (counter && s->wants_bytes)
        PM_RECORD(s, BYTES, counter->bytes - s->bytes_before);
    s->polls = 0;
}

static inline void watch_counter(struct pm_stream *s, const struct pm_counter *counter)
{
    s->counter = counter;
    s->wants_bytes = false;
    if (!counter)
        return;
    s->bytes_before = counter->bytes;
    s->buffer->ticks_before = s->ticks_before = counter->ticks;
    s->buffer->watched = (uintptr_t)&counter->ticks - (uintptr_t)pm_tracer.page;
}

static inline struct pm_stream *own_stream(void)
{
    struct pm_stream *s = pm_own_stream;

    if (!LOAD(pm_tracer.recording))
        return NULL;
    return s ? s : pm_stream_adopt();
}

struct pm_stream *pm_trace_enter(int call, uintptr_t frame)
{
    struct pm_stream *s = own_stream();

    /* A call from inside another is deeper on the stack. One that is not follows an exception or a
     * longjmp out of the last one. */
    if (!s || frame < s->frame)
        return NULL;
    s->frame = frame;
    s->types_freed = LOAD(pm_tracer.types_freed);
    s->comms_freed = LOAD(pm_tracer.comms_freed);
    if (!s->lane)
        s->lane = pm_tracer.host->lane();

    const struct pm_lane *lane = s->lane;
    const struct pm_counter *counter = NULL;
    uint64_t watch = lane ? LOAD(lane->mpi) : 0, now, useful = 0;
    unsigned slot = PM_SITES + call;
    if (watch & 1) {
        /* The monitor's own figure, so that the replay agrees with the report. */
        now = LOAD(lane->entered);
        slot = LOAD(lane->slot);
        counter = &lane->counters[slot];
        uint64_t elapsed = pm_watch_value(LOAD(pm_tracer.page->elapsed), now);
        uint64_t mpi = pm_watch_value(watch, now);
        useful = advance(&s->useful, elapsed > mpi ? elapsed - mpi : 0);
    } else { /* paused, or a thread without a lane */
        now = pm_clock_read(pm_tracer.clock);
    }

    if (s->spinning && slot == s->slot && !useful && counter == s->counter &&
        (counter || (double)(now - s->left) * s->header.ns_per_tick < POLL_GAP_NS)) {
        s->polls++;
    } else {
        settle(s, now);
        if (is_new(s->sites_named, slot))
            name_site(s, slot, call);
        PM_RECORD(s, ENTER, slot, advance(&s->time, now), useful);
        watch_counter(s, counter);
        s->slot = slot;
        s->polls = 1;
    }
    s->spinning = false;
    if (now >= s->flush_due)
        pm_stream_flush(s);
    return s;
}

void pm_trace_leave_untimed(struct pm_stream *s)
{
    s->left = pm_clock_read(pm_tracer.clock);
    if (!s->spinning)
        settle(s, s->left);
}

void pm_trace_region(int index, bool begin)
{
    struct pm_stream *s = own_stream();

    if (!s)
        return;
    uint64_t now = pm_clock_read(pm_tracer.clock);
    if (!s->frame)
        settle(s, now);
    if (is_new(s->regions_named, index)) {
        uint8_t *end = PM_ENCODE(s, REGION_NAME, index);
        pm_stream_commit(s, put_text(end, pm_tracer.page->regions[index].name));
    }
    /* In a callback from MPI, the region is shown at the return from that call. */
    PM_RECORD(s, REGION, index, s->frame ? 0 : advance(&s->time, now), begin);
    s->spinning = false;
}

void pm_trace_rest(struct pm_stream *s)
{
    settle(s, pm_clock_read(pm_tracer.clock));
    s->spinning = false;
}

void pm_trace_end(struct pm_stream *s)
{
    uint64_t now = pm_clock_read(pm_tracer.clock);
    int64_t totals[PM_TOTALS];

    settle(s, now);
    pm_page_totals(pm_tracer.page, now, totals);
    if (s->thread == 0)
        PM_RECORD(s, END, advance(&s->time, now), advance(&s->useful, totals[PM_TOTAL_USEFUL]));
}
