/* Records the entry into a call, the return from it, and regions. */
#ifndef PM_TRACE_CALL_H
#define PM_TRACE_CALL_H

#include "lib/trace/stream.h"

/* The calling thread's stream, or NULL for a call that is not recorded: one made from inside
 * another, or any after the trace has ended. `frame` is the wrapper's place on the stack. */
struct pm_stream *pm_trace_enter(int call, uintptr_t frame);

void pm_trace_leave_untimed(struct pm_stream *s);

/* `failed_poll`: such polls become one record while no useful time comes between them. */
static inline void pm_trace_leave(struct pm_stream *s, bool failed_poll)
{
    s->spinning = failed_poll;
    if (!s->counter)
        pm_trace_leave_untimed(s);
    s->frame = 0;
}

/* Completes the record of the last call, as the stream's thread ends. */
void pm_trace_thread_exit(struct pm_stream *s);

void pm_trace_region(int index, bool begin);

/* The last record of a stream. */
void pm_trace_end(struct pm_stream *s);

#endif
