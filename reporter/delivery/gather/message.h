/* What nodes and their gatherer say to each other over TCP. Both ends are of one build.
 *
 * Each end first sends a pm_hello, the node before the gatherer. Then, for a run on several nodes:
 *
 *   every node   PART     its summary, and its ranks' profiles
 *   gatherer     LEAD     to the node with the lowest rank: the merge of the parts
 *   that node    REPORT   the report, since only a node can name functions or reach the spool
 *   gatherer     DONE     to all of them
 *
 * A node that has a whole run sends only REPORT. A watcher sends WATCHING and stays connected.
 *
 * For a batch job's box, the node that has a report first sends DIGEST, and a node on which a step
 * has ended sends RECORD. The answer to each is DONE. */
#ifndef PM_GATHER_MESSAGE_H
#define PM_GATHER_MESSAGE_H

#include "lib/model/summary.h"
#include "reporter/base/seconds.h"
#include "reporter/delivery/gather/address.h"

#define PM_GATHER_BUILD (PM_PAGE_MAGIC ^ sizeof(struct pm_summary))

struct pm_hello {
    uint64_t build;
    struct pm_secret secret;
};

enum pm_message_kind {
    PM_MESSAGE_PART = 1, /* bodies: a packed summary, and profile records */
    PM_MESSAGE_LEAD,     /* the same */
    PM_MESSAGE_REPORT,   /* bodies: the path to write to, and the JSON; both may be empty */
    PM_MESSAGE_DONE,
    PM_MESSAGE_WATCHING,
    PM_MESSAGE_FLUSH,  /* to a watcher: the command has ended, so report the run as it stands */
    PM_MESSAGE_DIGEST, /* the first body: a run's digest */
    PM_MESSAGE_RECORD, /* the first body: a node's record */
};

enum pm_message_flag {
    PM_ALL_NODES = 1,   /* LEAD: no node is missing */
    PM_MORE_COMING = 2, /* LEAD: a node is missing, but is known to be still running */
    PM_HANDED_OVER = 4, /* REPORT and DONE: the nodes need not hand over their own parts */
    PM_PRINT_BOX = 8,   /* REPORT; DIGEST: it may be left out; and the answer: it may not */
    PM_SPAWNED = 16,    /* REPORT: the run is not the first to use its path */
};

enum { PM_BODIES = 2, PM_BODY_BYTES_MAX = 4 << 20 };

struct pm_header {
    uint32_t kind, flags;
    uint64_t launch;
    uint64_t node; /* names the sender's pages, so that a part that comes twice counts once */
    int32_t tasks; /* ranks on that node, measured or not */
    uint32_t sizes[PM_BODIES];
    uint32_t padding;
};

struct pm_message {
    struct pm_header header;
    char *bodies[PM_BODIES]; /* a received one ends in a zero byte beyond its size */
};

/* On failure these return -1 with errno set. `deadline` is in pm_monotonic_seconds. */
int pm_send_bytes(int fd, const void *bytes, size_t size, double deadline);
int pm_receive_bytes(int fd, void *bytes, size_t size, double deadline);
int pm_message_send(int fd, const struct pm_message *message, double deadline);
int pm_message_receive(int fd, struct pm_message *message, double deadline);

/* Makes room for the bodies that the header announces, unless they are too large. */
int pm_message_allocate(struct pm_message *message);
void pm_message_free(struct pm_message *message);

/* Connects a node to the gatherer that `supervisor`, the value of POPMETER_SUPERVISOR, names, and
 * returns the socket. The TCP handshake may take `connect_seconds`, and the exchange of secrets
 * must be over by `deadline`. */
int pm_gatherer_connect(const char *supervisor, double connect_seconds, double deadline,
                        struct pm_error *error);

#endif
