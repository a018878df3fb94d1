#include "lib/trace/call.h"

#include <string.h>

_Static_assert((int)PM_SLOTS <= (int)PM_TRACE_SLOTS && (int)PM_REGIONS <= (int)PM_TRACE_REGIONS,
               "a stream can name all sites and regions of a page");

/* Failed polls this close together share a record, where the monitor does not time them. */
static const double POLL_GAP_NS = 1000;

/* Raises `*last` to `now`, and returns by how much. Cores may be a few ticks apart. */
static inline uint64_t advance(uint64_t *last, uint64_t now)
{
    uint64_t step = now > *last ? now - *last : 0;

    *last += step;
    return step;
}

static inline bool is_new(uint8_t *bits, unsigned index)
{
    if (PM_LIKELY(bits[index / 8] >> index % 8 & 1))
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
PM_INLINE uint64_t last_call_ticks(const struct pm_stream *s, uint64_t now)
{
    uint64_t ticks = s->counter ? s->counter->ticks - s->buffer->ticks_before : s->left - s->time;
    uint64_t most = now > s->time ? now - s->time : 0;

    return ticks < most ? ticks : most;
}

PM_INLINE uint8_t *put_bytes(const struct pm_stream *s, uint8_t *to)
{
    if (!s->wants_bytes || !s->counter)
        return to;
    return PM_PUT(to, BYTES, s->counter->bytes - s->bytes_before);
}

static __attribute__((noinline)) void write_leave(struct pm_stream *s, uint64_t now)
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

PM_INLINE void begin_call(struct pm_stream *s, unsigned slot, uint64_t now, uint64_t useful,
                          const struct pm_counter *counter)
{
    struct pm_trace_buffer *buffer = s->buffer;
    uint64_t ticks = last_call_ticks(s, now);

    if (PM_LIKELY(s->polls == 1 && s->time + ticks + useful == now)) {
        uint8_t *to = put_bytes(s, pm_stream_room(s));
        buffer->watched = 0;
        pm_stream_commit(s, PM_PUT(to, NEXT, ticks, slot, useful));
        s->time = now;
    } else {
        write_leave(s, now);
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

PM_INLINE struct pm_known_site *site_of(struct pm_stream *s, uint64_t key)
{
    return &s->sites[pm_hash_index32(key, PM_KNOWN_SITES)];
}

/* `watch` is the lane's, which is running. */
PM_INLINE void enter_timed(struct pm_stream *s, const struct pm_lane *lane, uint64_t watch)
{
    uint64_t now = PM_LOAD(lane->entered), key = PM_LOAD(lane->key);
    /* The monitor's own figure, so that the replay agrees with the report. Both watches run, and
     * the difference of their zero points is the time outside MPI. */
    uint64_t elapsed = PM_LOAD(pm_tracer.page->elapsed);
    uint64_t useful =
        elapsed & 1 && watch > elapsed ? advance(&s->useful, (watch - elapsed) / 2) : 0;

    if (PM_UNLIKELY(now >= s->flush_due))
        pm_stream_flush(s);
    if (s->spinning && key == s->key && !useful) {
        s->polls++;
        return;
    }
    struct pm_known_site *site = site_of(s, key);
    if (PM_UNLIKELY(site->key != key))
        learn_site(s, site, key);
    s->key = key;
    begin_call(s, site->slot, now, useful, &lane->counters[site->slot]);
}

static __attribute__((noinline)) struct pm_stream *other_stream(void)
{
    return pm_own_stream ? pm_own_stream : pm_stream_adopt();
}

/* A library that is loaded late reaches its thread-local variables only through a call. */
PM_INLINE struct pm_stream *own_stream(void)
{
    if (!PM_LOAD(pm_tracer.recording))
        return NULL;
    return __builtin_thread_pointer() == pm_tracer.first_thread ? pm_tracer.first_stream
                                                                : other_stream();
}

/* Whether the stream's unfinished call has led to the function at `frame`. If it has not, it is
 * abandoned, as the monitor does. `site` stands for that function. */
static bool is_still_inside(struct pm_stream *s, uint64_t site, uintptr_t frame)
{
    if (!s->frame)
        return false;
    /* The lane's key changes if the monitor counts the new call. */
    site += s->lane ? PM_LOAD(s->lane->key) * PM_CALLS_MAX : 0;
    if (pm_is_nested(&s->nesting, site, frame, s->frame, pm_trace_next[s->key % PM_CALLS_MAX]))
        return true;
    s->frame = 0;
    s->has_abandoned = true;
    return false;
}

static __attribute__((noinline)) struct pm_stream *enter_slowly(int call, uintptr_t frame)
{
    struct pm_stream *s = own_stream();

    if (!s || is_still_inside(s, call, frame))
        return NULL;
    s->frame = frame;
    s->freed = PM_LOAD(pm_tracer.freed);
    if (PM_UNLIKELY(!s->lane))
        s->lane = pm_tracer.host->lane();

    uint64_t watch = s->lane ? PM_LOAD(s->lane->mpi) : 0;
    if (PM_LIKELY(watch & 1))
        enter_timed(s, s->lane, watch);
    else
        enter_untimed(s, call);
    s->spinning = false;
    return s;
}

/* Ends the last call and begins this one in one packed record, or changes nothing. */
PM_INLINE bool write_next(struct pm_stream *s, uint64_t key, uint64_t now, uint64_t useful)
{
    const struct pm_known_site *site = site_of(s, key);
    struct pm_trace_buffer *buffer = s->buffer;
    uint64_t ticks = s->counter->ticks - buffer->ticks_before;

    if (PM_UNLIKELY(site->key != key) || PM_UNLIKELY(s->polls != 1) ||
        PM_UNLIKELY(s->time + ticks + useful != now) || PM_UNLIKELY(s->cursor >= s->full) ||
        PM_UNLIKELY(!PM_PACKS(NEXT, ticks, 0, useful)))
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

/* The fast path: a timed call of the first thread from a known site, after another timed call.
 * It calls nothing, and does its loads before its stores. Many virtual machines disable speculative
 * store bypass, and each load then waits for the addresses of all earlier stores. */
struct pm_stream *pm_trace_enter(int call, uintptr_t frame)
{
    struct pm_stream *s = pm_tracer.first_stream;

    if (PM_UNLIKELY(__builtin_thread_pointer() != pm_tracer.first_thread) ||
        PM_UNLIKELY(!PM_LOAD(pm_tracer.recording)) || PM_UNLIKELY(s->frame) ||
        PM_UNLIKELY(!s->counter))
        return enter_slowly(call, frame);
    const struct pm_lane *lane = s->lane;
    uint64_t watch = PM_LOAD(lane->mpi), elapsed = PM_LOAD(pm_tracer.page->elapsed);
    uint64_t now = PM_LOAD(lane->entered), key = PM_LOAD(lane->key);

    if (PM_UNLIKELY(!(watch & elapsed & 1)) || PM_UNLIKELY(now >= s->flush_due))
        return enter_slowly(call, frame);
    uint64_t useful = (watch - elapsed) / 2 - s->useful;
    if (s->spinning) {
        if (key != s->key || (int64_t)useful > 0)
            return enter_slowly(call, frame);
        s->polls++;
        s->spinning = false;
    } else if (PM_UNLIKELY(!write_next(s, key, now, useful))) {
        return enter_slowly(call, frame);
    }
    s->frame = frame;
    s->freed = PM_LOAD(pm_tracer.freed);
    return s;
}

void pm_trace_leave_untimed(struct pm_stream *s)
{
    s->left = pm_clock_read(pm_tracer.clock);
    if (!s->spinning)
        write_leave(s, s->left);
}

void pm_trace_region(int index, bool begin)
{
    struct pm_stream *s = own_stream();

    if (!s)
        return;
    uint64_t now = pm_clock_read(pm_tracer.clock);
    if (!is_still_inside(s, 0, (uintptr_t)__builtin_dwarf_cfa()))
        write_leave(s, now);
    if (is_new(s->regions_named, index)) {
        uint8_t *end = PM_ENCODE(s, REGION_NAME, index);
        pm_stream_commit(s, put_text(end, pm_tracer.page->regions[index].name));
    }
    /* In a callback from MPI, the region is shown at the return from that call. */
    PM_RECORD(s, REGION, index, s->frame ? 0 : advance(&s->time, now), begin);
}

void pm_trace_thread_exit(struct pm_stream *s)
{
    write_leave(s, pm_clock_read(pm_tracer.clock));
}

void pm_trace_end(struct pm_stream *s)
{
    uint64_t now = pm_clock_read(pm_tracer.clock);
    int64_t totals[PM_TOTALS];

    write_leave(s, now);
    pm_page_totals(pm_tracer.page, now, totals);
    if (s->thread == 0)
        PM_RECORD(s, END, advance(&s->time, now), advance(&s->useful, totals[PM_TOTAL_USEFUL]));
}
