/* The gatherer's connections. Neither an outsider nor a slow node can hold up the others. */
#ifndef PM_GATHER_CLIENTS_H
#define PM_GATHER_CLIENTS_H

#include <sys/queue.h>

#include "reporter/delivery/gather/message.h"

struct pm_client {
    int fd;
    enum { PM_CLIENT_HELLO, PM_CLIENT_HEADER, PM_CLIENT_QUEUED, PM_CLIENT_BODIES } state;
    struct pm_hello hello;
    struct pm_message message;
    size_t received; /* bytes of what its state expects */
    double deadline; /* for the rest of those bytes; 0 between messages */
    TAILQ_ENTRY(pm_client) all, queued;

    /* The rest is for the handlers. */
    struct pm_pending_run *run; /* whose report it waits for, or NULL */
    LIST_ENTRY(pm_client) waiting;
    int rank;       /* the lowest of its node */
    bool is_merged; /* its part is in what the leading node was sent */
    bool watches;
    bool is_needed; /* it is kept when descriptors run out */
};

struct pm_clients {
    struct pm_address address;
    int listener;
    int events; /* readable when pm_clients_serve has work */
    int count;
    bool any_authenticated; /* a client has sent the right secret */
    size_t buffered;
    double next_check;
    TAILQ_HEAD(, pm_client) all, queued;

    /* on_message may take over the message's bodies. The client is freed after on_close. */
    void (*on_message)(void *data, struct pm_client *client);
    void (*on_close)(void *data, struct pm_client *client);
    void *data;
};

/* Set the handlers first. */
int pm_clients_open(struct pm_clients *clients, struct pm_error *error);
void pm_clients_close(struct pm_clients *clients);

/* Does what can be done without waiting. */
void pm_clients_serve(struct pm_clients *clients);

/* A client that does not take the message in time is dropped. */
void pm_client_send(struct pm_client *client, const struct pm_message *message);

/* The client closes at the next pm_clients_serve. */
void pm_client_drop(struct pm_client *client);

#endif
