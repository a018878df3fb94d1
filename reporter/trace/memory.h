/* Memory for popmeter-trace. It is a process of its own, and the raw trace stays, so it simply ends
 * with a message when there is no more. */
#ifndef PM_TRACE_MEMORY_H
#define PM_TRACE_MEMORY_H

#include <stdlib.h>
#include <string.h>

#include "reporter/base/error.h"

static inline void *pm_must(void *memory)
{
    if (!memory) {
        pm_warn("out of memory");
        exit(1);
    }
    return memory;
}

#define PM_NEW(type, count) ((type *)pm_must(calloc((size_t)(count) + 1, sizeof(type))))

/* A growing array. All zeros is an empty one. */
#define PM_LIST(type)                                                                              \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t count, room;                                                                        \
    }

static inline void *pm_list_grow(void *elements, size_t count, size_t *room, size_t size)
{
    if (count < *room)
        return elements;
    *room = *room ? 2 * *room : 8;
    return pm_must(reallocarray(elements, *room, size));
}

#define PM_APPEND(list, ...)                                                                       \
    ((list).at = pm_list_grow((list).at, (list).count, &(list).room, sizeof *(list).at),           \
     (list).at[(list).count] = (__VA_ARGS__), (list).count++)

#endif
