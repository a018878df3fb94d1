/* The numbers that Extrae gives to states and events, which Paraver's stock views look for. */
#ifndef PM_TRACE_EXTRAE_H
#define PM_TRACE_EXTRAE_H

#include "reporter/trace/archive.h"

enum {
    PM_PRV_APPLICATION = 40000001,
    PM_PRV_POINT_TO_POINT = 50000001,
    PM_PRV_COLLECTIVE = 50000002,
    PM_PRV_OTHER = 50000003,
    PM_PRV_ONE_SIDED = 50000004,
    PM_PRV_IO = 50000005,
    PM_PRV_SEND_SIZE = 50100001,
    PM_PRV_IS_ROOT = 50100003,
    PM_PRV_COMMUNICATOR = 50100004,
    PM_PRV_USER_FUNCTION = 60000019,
};

enum {
    PM_STATE_RUNNING = 1,
    PM_STATE_NOT_CREATED = 2,
    PM_STATE_WAITING_MESSAGE = 3,
    PM_STATE_BLOCKING_SEND = 4,
    PM_STATE_PROBE = 6,
    PM_STATE_WAIT = 8,
    PM_STATE_IMMEDIATE_SEND = 10,
    PM_STATE_IMMEDIATE_RECEIVE = 11,
    PM_STATE_IO = 12,
    PM_STATE_GROUP_COMMUNICATION = 13,
    PM_STATE_NOT_TRACING = 14,
    PM_STATE_OTHERS = 15,
    PM_STATE_SEND_RECEIVE = 16,
    PM_STATE_MEMORY_TRANSFER = 17,
    PM_STATES
};

struct pm_paraver_state {
    const char *label;
    int red, green, blue;
};

extern const struct pm_paraver_state pm_paraver_states[PM_STATES];

struct pm_paraver_code {
    int type, value, state;
};

/* For the archive's name at `index`. A call that Extrae has no value for gets one from 1000 on. */
struct pm_paraver_code pm_paraver_code(const struct pm_name *name, int index);

#endif
