/* Records the entry into a call, the return from it, and regions. */
#ifndef PM_TRACE_CALL_H
#define PM_TRACE_CALL_H

#include "lib/trace/stream.h"

#pragma GCC visibility push(hidden)

/* The calling thread's stream, or NULL for a call that is not recorded: one made from inside
 * another, or any after the trace has ended. `frame` is the wrapper's place on the stack. */
struct pm_stream *pm_trace_enter(int call, uintptr_t frame);

void pm_trace_leave(struct pm_stream *s);

/* Leaves a poll. Failed polls with no useful time between them become one record. */
void pm_trace_leave_poll(struct pm_stream *s, bool found);

/* Has the size of the call in progress recorded, once the monitor has counted it. */
void pm_trace_await_bytes(struct pm_stream *s);

void pm_trace_region(int index, bool begin);

/* The last record of a stream. */
void pm_trace_end(struct pm_stream *s);

#pragma GCC visibility pop

#endif
