#include "reporter/delivery/gather/clients.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* Past this much in messages that have partly arrived, further ones wait in the kernel. */
    BUFFERED_MAX = 48 << 20,
    MESSAGE_SECONDS = 5,
    SEND_SECONDS = 2,
    BATCH = 256,
};

static int listen_to(const struct pm_clients *clients, int fd, void *client)
{
    return epoll_ctl(clients->events, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){EPOLLIN, {.ptr = client}});
}

int pm_clients_open(struct pm_clients *clients, struct pm_error *error)
{
    struct rlimit limit;

    /* Each node of a run holds a connection until the report is made. */
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    TAILQ_INIT(&clients->all);
    TAILQ_INIT(&clients->queued);
    clients->listener = pm_address_listen(&clients->address, error);
    if (clients->listener < 0)
        return -1;
    clients->events = epoll_create1(EPOLL_CLOEXEC);
    if (clients->events < 0 || listen_to(clients, clients->listener, NULL) < 0)
        return pm_fail(error, "cannot wait for the nodes' summaries: %m");
    return 0;
}

void pm_client_drop(struct pm_client *client)
{
    shutdown(client->fd, SHUT_RDWR);
}

void pm_client_send(struct pm_client *client, const struct pm_message *message)
{
    if (pm_message_send(client->fd, message, pm_monotonic_seconds() + SEND_SECONDS) < 0)
        pm_client_drop(client);
}

static size_t body_bytes(const struct pm_client *client)
{
    return (size_t)client->message.header.sizes[0] + client->message.header.sizes[1];
}

static void expect(struct pm_client *client, int state, bool soon)
{
    client->state = state;
    client->received = 0;
    client->deadline = soon ? pm_monotonic_seconds() + MESSAGE_SECONDS : 0;
}

static void close_client(struct pm_clients *clients, struct pm_client *client)
{
    clients->on_close(clients->data, client);
    if (client->state == PM_CLIENT_BODIES)
        clients->buffered -= body_bytes(client);
    if (client->state == PM_CLIENT_QUEUED)
        TAILQ_REMOVE(&clients->queued, client, queued);
    TAILQ_REMOVE(&clients->all, client, all);
    clients->count--;
    pm_message_free(&client->message);
    close(client->fd);
    free(client);
}

void pm_clients_close(struct pm_clients *clients)
{
    for (struct pm_client *client = TAILQ_FIRST(&clients->all), *next; client; client = next) {
        next = TAILQ_NEXT(client, all);
        close_client(clients, client);
    }
    close(clients->listener);
    close(clients->events);
}

/* Receives more of a piece that starts `offset` bytes into what the client's state expects. Returns
 * 1 once it is whole, 0 if more is to come, or -1. */
static int receive(struct pm_client *client, void *piece, size_t offset, size_t size)
{
    if (client->received >= offset + size)
        return 1;
    size_t done = client->received - offset;
    ssize_t got = recv(client->fd, (char *)piece + done, size - done, MSG_DONTWAIT);

    if (got <= 0)
        return got < 0 && errno == EAGAIN ? 0 : -1;
    client->received += got;
    return done + got == size;
}

static int receive_hello(struct pm_clients *clients, struct pm_client *client)
{
    struct pm_hello answer = {PM_GATHER_BUILD, clients->address.of_gatherer};
    int status = receive(client, &client->hello, 0, sizeof client->hello);

    if (status <= 0)
        return status;
    if (!pm_secret_equals(client->hello.secret, clients->address.of_nodes) ||
        client->hello.build != PM_GATHER_BUILD ||
        pm_send_bytes(client->fd, &answer, sizeof answer, 0) < 0)
        return -1;
    clients->any_authenticated = true;
    expect(client, PM_CLIENT_HEADER, false);
    return 0;
}

static int receive_bodies(struct pm_clients *clients, struct pm_client *client)
{
    struct pm_message *message = &client->message;
    const uint32_t *sizes = message->header.sizes;
    int status = receive(client, message->bodies[0], 0, sizes[0]);

    if (status > 0)
        status = receive(client, message->bodies[1], sizes[0], sizes[1]);
    if (status <= 0)
        return status;
    clients->buffered -= body_bytes(client);
    expect(client, PM_CLIENT_HEADER, false);
    clients->on_message(clients->data, client);
    pm_message_free(message);
    return 0;
}

static int start_bodies(struct pm_clients *clients, struct pm_client *client)
{
    expect(client, PM_CLIENT_BODIES, true);
    clients->buffered += body_bytes(client);
    return pm_message_allocate(&client->message) < 0 ? -1 : receive_bodies(clients, client);
}

static int receive_header(struct pm_clients *clients, struct pm_client *client)
{
    int status = receive(client, &client->message.header, 0, sizeof(struct pm_header));

    if (status <= 0)
        return status;
    if (clients->buffered < BUFFERED_MAX)
        return start_bodies(clients, client);
    expect(client, PM_CLIENT_QUEUED, false);
    TAILQ_INSERT_TAIL(&clients->queued, client, queued);
    return epoll_ctl(clients->events, EPOLL_CTL_DEL, client->fd, NULL);
}

static void serve_client(struct pm_clients *clients, struct pm_client *client)
{
    int status = client->state == PM_CLIENT_HELLO    ? receive_hello(clients, client)
                 : client->state == PM_CLIENT_HEADER ? receive_header(clients, client)
                                                     : receive_bodies(clients, client);
    if (status < 0)
        close_client(clients, client);
}

static void serve_queued(struct pm_clients *clients)
{
    struct pm_client *client = TAILQ_FIRST(&clients->queued);

    for (struct pm_client *next; client && clients->buffered < BUFFERED_MAX; client = next) {
        next = TAILQ_NEXT(client, queued);
        TAILQ_REMOVE(&clients->queued, client, queued);
        if (start_bodies(clients, client) < 0 || listen_to(clients, client->fd, client) < 0)
            close_client(clients, client);
    }
}

/* Closes one connection when descriptors have run out. The first choice is a node whose part has
 * been merged, which can still hand that part over by itself. The second is the oldest client that
 * has not sent the secret. A node that is sending is never cut off. */
static bool make_room(struct pm_clients *clients)
{
    struct pm_client *client, *unauthenticated = NULL;

    TAILQ_FOREACH (client, &clients->all, all) {
        if ((client->run || client->watches) && !client->is_needed)
            break;
        if (!unauthenticated && client->state == PM_CLIENT_HELLO &&
            client->deadline < pm_monotonic_seconds() + MESSAGE_SECONDS - 1)
            unauthenticated = client;
    }
    if (client || unauthenticated)
        close_client(clients, client ? client : unauthenticated);
    return client || unauthenticated;
}

static void accept_clients(struct pm_clients *clients)
{
    for (int i = 0; i < BATCH; i++) {
        int fd = accept4(clients->listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd < 0 && errno == EMFILE && i == 0 && make_room(clients))
            fd = accept4(clients->listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd < 0)
            return;
        struct pm_client *client = calloc(1, sizeof *client);
        if (!client || listen_to(clients, fd, client) < 0) {
            free(client);
            close(fd);
            return;
        }
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        client->fd = fd;
        expect(client, PM_CLIENT_HELLO, true);
        TAILQ_INSERT_TAIL(&clients->all, client, all);
        clients->count++;
    }
}

static void close_overdue(struct pm_clients *clients)
{
    double now = pm_monotonic_seconds();

    if (now < clients->next_check)
        return;
    clients->next_check = now + 0.5;
    for (struct pm_client *client = TAILQ_FIRST(&clients->all), *next; client; client = next) {
        next = TAILQ_NEXT(client, all);
        if (client->deadline && client->deadline < now)
            close_client(clients, client);
    }
}

void pm_clients_serve(struct pm_clients *clients)
{
    struct epoll_event events[BATCH];
    int count = epoll_wait(clients->events, events, BATCH, 0);
    bool has_new_connection = false;

    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr)
            serve_client(clients, events[i].data.ptr);
        has_new_connection |= !events[i].data.ptr;
    }
    /* These come last, because they may close clients that `events` points to. */
    if (has_new_connection)
        accept_clients(clients);
    close_overdue(clients);
    serve_queued(clients);
}
