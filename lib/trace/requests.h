/* The requests that this rank has outstanding, by handle. */
#ifndef PM_TRACE_REQUESTS_H
#define PM_TRACE_REQUESTS_H

#include "lib/trace/messages.h"

#pragma GCC visibility push(hidden)

/* What a request does when it starts. */
struct pm_request {
    enum pm_record_type type; /* SEND, POST, POST_ANY or COLLECTIVE */
    bool persistent;
    union {
        struct {
            uint32_t comm, peer, tag, mode;
            uint64_t bytes;
        };
        struct pm_turn turn;
    };
};

/* Records the start under a new number, which it returns. */
uint64_t pm_request_record(struct pm_stream *s, const struct pm_request *request,
                           uint64_t repetition);

/* Follows a new handle, and records its start unless it is persistent. */
void pm_request_begin(struct pm_stream *s, MPI_Request handle, const struct pm_request *request);

/* Follows a new handle whose start is recorded under `number`. */
void pm_request_follow(struct pm_stream *s, MPI_Request handle, const struct pm_request *request,
                       uint64_t number);

/* Whether a receive that ended with `result` has taken its message. */
bool pm_message_arrived(int result);

#pragma GCC visibility pop

#endif
