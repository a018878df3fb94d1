#include "lib/trace/call.h"

#include <string.h>

_Static_assert((int)PM_SLOTS <= (int)PM_TRACE_SLOTS && (int)PM_REGIONS <= (int)PM_TRACE_REGIONS,
               "a stream can name all sites and regions of a page");

/* For threads whose useful time is unknown. */
static const double POLL_GAP_NS = 1000;

#define LOAD(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
#define UNLIKELY(test) __builtin_expect(!!(test), 0)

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
PM_TRACE_INLINE uint64_t last_call_ticks(const struct pm_stream *s, uint64_t now)
{
    uint64_t ticks = s->counter ? s->counter->ticks - s->buffer->ticks_before : s->left - s->time;
    uint64_t most = now > s->time ? now - s->time : 0;

    return ticks < most ? ticks : most;
}

PM_TRACE_INLINE uint8_t *put_bytes(const struct pm_stream *s, uint8_t *to)
{
    if (!s->wants_bytes || !s->counter)
        return to;
    return PM_PUT(to, BYTES, s->counter->bytes - s->bytes_before);
}

static __attribute__((noinline)) void settle(struct pm_stream *s, uint64_t now)
{
    if (!s->polls)
        return;
    uint64_t ticks = last_call_ticks(s, now);
    uint8_t *to = put_bytes(s, pm_stream_room(s));

    s->buffer->watched = 0;
    pm_stream_commit(s, PM_PUT(to, LEAVE, ticks, s->polls));
    s->time += ticks;
    s->polls = 0;
    s->spinning = false;
}

PM_TRACE_INLINE void begin_call(struct pm_stream *s, unsigned slot, uint64_t now, uint64_t useful,
                                const struct pm_counter *counter)
{
    struct pm_trace_buffer *buffer = s->buffer;
    uint64_t ticks = last_call_ticks(s, now);

    if (__builtin_expect(s->polls == 1 && s->time + ticks + useful == now, 1)) {
        uint8_t *to = put_bytes(s, pm_stream_room(s));
        buffer->watched = 0;
        pm_stream_commit(s, PM_PUT(to, NEXT, ticks, slot, useful));
        s->time = now;
    } else {
        settle(s, now);
        PM_RECORD(s, ENTER, slot, advance(&s->time, now), useful);
        s->polls = 1;
    }
    s->counter = counter;
    s->wants_bytes = false;
    if (counter) {
        s->bytes_before = counter->bytes;
        buffer->ticks_before = counter->ticks;
        buffer->watched = (uintptr_t)&counter->ticks - (uintptr_t)pm_tracer.page;
    }
}

/* A call that the monitor does not time, as when it is paused. */
static __attribute__((noinline)) void enter_untimed(struct pm_stream *s, int call)
{
    uint64_t now = pm_clock_read(pm_tracer.clock), key = call;

    if (now >= s->flush_due)
        pm_stream_flush(s);
    if (s->spinning && key == s->key && !s->counter &&
        (double)(now - s->left) * s->header.ns_per_tick < POLL_GAP_NS) {
        s->polls++;
        return;
    }
    if (is_new(s->sites_named, PM_SITES + call))
        name_site(s, PM_SITES + call, call);
    begin_call(s, PM_SITES + call, now, 0, NULL);
    s->key = key;
}

static __attribute__((noinline)) void learn_site(struct pm_stream *s, struct pm_known_site *site,
                                                 uint64_t key)
{
    site->key = key;
    site->slot = pm_tracer.host->slot(key);
    site->counter = &s->lane->counters[site->slot];
    if (is_new(s->sites_named, site->slot))
        name_site(s, site->slot, (int)(key % PM_CALLS_MAX));
}

PM_TRACE_INLINE struct pm_known_site *site_of(struct pm_stream *s, uint64_t key)
{
    return &s->sites[(uint32_t)key * 0x9e3779b1U >> 24];
}

/* `watch` is the lane's, which is running. */
PM_TRACE_INLINE void enter_timed(struct pm_stream *s, const struct pm_lane *lane, uint64_t watch)
{
    uint64_t now = LOAD(lane->entered), key = LOAD(lane->key);
    /* The monitor's own figure, so that the replay agrees with the report. Both watches run, and
     * the difference of their zero points is the time outside MPI. */
    uint64_t elapsed = LOAD(pm_tracer.page->elapsed);
    uint64_t useful =
        elapsed & 1 && watch > elapsed ? advance(&s->useful, (watch - elapsed) / 2) : 0;

    if (__builtin_expect(now >= s->flush_due, 0))
        pm_stream_flush(s);
    if (s->spinning && key == s->key && !useful) {
        s->polls++;
        return;
    }
    struct pm_known_site *site = site_of(s, key);
    if (__builtin_expect(site->key != key, 0))
        learn_site(s, site, key);
    s->key = key;
    begin_call(s, site->slot, now, useful, &lane->counters[site->slot]);
}

static __attribute__((noinline)) struct pm_stream *other_stream(void)
{
    return pm_own_stream ? pm_own_stream : pm_stream_adopt();
}

/* A library that is loaded late reaches its thread-local variables only through a call. */
PM_TRACE_INLINE struct pm_stream *own_stream(void)
{
    if (!LOAD(pm_tracer.recording))
        return NULL;
    return __builtin_thread_pointer() == pm_tracer.first_thread ? pm_tracer.first_stream
                                                                : other_stream();
}

static __attribute__((noinline)) struct pm_stream *enter_any(int call, uintptr_t frame)
{
    struct pm_stream *s = own_stream();

    /* A call from inside another is deeper on the stack. One that is not follows an exception or a
     * longjmp out of the last one. */
    if (!s || frame < s->frame)
        return NULL;
    s->frame = frame;
    s->freed = LOAD(pm_tracer.freed);
    if (__builtin_expect(!s->lane, 0))
        s->lane = pm_tracer.host->lane();

    uint64_t watch = s->lane ? LOAD(s->lane->mpi) : 0;
    if (__builtin_expect(watch & 1, 1))
        enter_timed(s, s->lane, watch);
    else
        enter_untimed(s, call);
    s->spinning = false;
    return s;
}

/* Ends the last call and begins this one in one packed record, or changes nothing. */
PM_TRACE_INLINE bool follow_on(struct pm_stream *s, uint64_t key, uint64_t now, uint64_t useful)
{
    const struct pm_known_site *site = site_of(s, key);
    struct pm_trace_buffer *buffer = s->buffer;
    uint64_t ticks = s->counter->ticks - buffer->ticks_before;

    if (UNLIKELY(site->key != key) || UNLIKELY(s->polls != 1) ||
        UNLIKELY(s->time + ticks + useful != now) || UNLIKELY(s->cursor >= s->full) ||
        UNLIKELY(!PM_PACKS(NEXT, ticks, 0, useful)))
        return false;
    const struct pm_counter *counter = site->counter;
    uint64_t ticks_before = counter->ticks, bytes_before = counter->bytes;
    uint64_t watched = (uintptr_t)&counter->ticks - (uintptr_t)pm_tracer.page;
    uint64_t slot = site->slot % PM_TRACE_SLOTS, total = s->useful + useful;
    uint8_t *to = put_bytes(s, s->cursor);

    buffer->watched = 0;
    s->cursor = to = PM_PUT(to, NEXT, ticks, slot, useful);
    atomic_store_explicit(&buffer->used, to - buffer->records, memory_order_release);
    buffer->ticks_before = ticks_before;
    buffer->watched = watched;
    s->useful = total;
    s->time = now;
    s->key = key;
    s->counter = counter;
    s->bytes_before = bytes_before;
    s->wants_bytes = false;
    return true;
}

/* What enter_any does for a timed call of the first thread that follows another from a known site.
 * It calls nothing and reads before it writes: where the processor may not guess that a load is
 * independent of earlier stores, as in many virtual machines, each load waits for their addresses.
 */
struct pm_stream *pm_trace_enter(int call, uintptr_t frame)
{
    struct pm_stream *s = pm_tracer.first_stream;

    if (UNLIKELY(__builtin_thread_pointer() != pm_tracer.first_thread) ||
        UNLIKELY(!LOAD(pm_tracer.recording)) || UNLIKELY(s->frame) || UNLIKELY(!s->counter))
        return enter_any(call, frame);
    const struct pm_lane *lane = s->lane;
    uint64_t watch = LOAD(lane->mpi), elapsed = LOAD(pm_tracer.page->elapsed);
    uint64_t now = LOAD(lane->entered), key = LOAD(lane->key);

    if (UNLIKELY(!(watch & elapsed & 1)) || UNLIKELY(now >= s->flush_due))
        return enter_any(call, frame);
    uint64_t useful = (watch - elapsed) / 2 - s->useful;
    if (s->spinning) {
        if (key != s->key || (int64_t)useful > 0)
            return enter_any(call, frame);
        s->polls++;
        s->spinning = false;
    } else if (UNLIKELY(!follow_on(s, key, now, useful))) {
        return enter_any(call, frame);
    }
    s->frame = frame;
    s->freed = LOAD(pm_tracer.freed);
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
}

void pm_trace_rest(struct pm_stream *s)
{
    settle(s, pm_clock_read(pm_tracer.clock));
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
