/* The MPI functions by id, in the order of lib/monitor/calls.txt. An id is stored only beside
 * its name, so the order is free to change. */
#ifndef PM_CALLS_H
#define PM_CALLS_H

enum pm_call_kind {
    PM_KIND_SEND,
    PM_KIND_RECEIVE,
    PM_KIND_WAIT,
    PM_KIND_POLL,
    PM_KIND_COLLECTIVE,
    PM_KIND_ONE_SIDED,
    PM_KIND_IO,
    PM_KIND_SETUP,
    PM_KIND_CONTROL, /* this and the next are not timed */
    PM_KIND_QUERY,
};

enum pm_call {
#define PM_CALL(name, kind) PM_##name,
#include "calls.inc"
#undef PM_CALL
    PM_CALLS
};

/* These take any id, also one from a damaged page: it is named "unknown". */
const char *pm_call_name(int call);
enum pm_call_kind pm_call_kind(int call);

/* As a report spells it. */
const char *pm_call_kind_name(enum pm_call_kind kind);

#endif
