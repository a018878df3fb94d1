#include "reporter/delivery/gather/message.h"

#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int transfer(int fd, char *bytes, size_t size, short direction, double deadline)
{
    while (size > 0) {
        ssize_t moved = direction == POLLOUT ? send(fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                                             : recv(fd, bytes, size, MSG_DONTWAIT);
        if (moved > 0) {
            bytes += moved;
            size -= moved;
            continue;
        }
        int left_ms = pm_milliseconds_until(deadline);
        if (moved == 0)
            errno = ECONNRESET;
        else if (errno == EAGAIN && left_ms == 0)
            errno = ETIMEDOUT;
        if (errno != EAGAIN)
            return -1;
        poll(&(struct pollfd){fd, direction, 0}, 1, left_ms);
    }
    return 0;
}

int pm_send_bytes(int fd, const void *bytes, size_t size, double deadline)
{
    return transfer(fd, (char *)bytes, size, POLLOUT, deadline);
}

int pm_receive_bytes(int fd, void *bytes, size_t size, double deadline)
{
    return transfer(fd, bytes, size, POLLIN, deadline);
}

int pm_message_send(int fd, const struct pm_message *message, double deadline)
{
    int status = pm_send_bytes(fd, &message->header, sizeof message->header, deadline);

    for (int i = 0; i < PM_BODIES && status == 0; i++)
        status = pm_send_bytes(fd, message->bodies[i], message->header.sizes[i], deadline);
    return status;
}

int pm_message_receive(int fd, struct pm_message *message, double deadline)
{
    *message = (struct pm_message){0};
    int status = pm_receive_bytes(fd, &message->header, sizeof message->header, deadline);

    if (status == 0)
        status = pm_message_allocate(message);
    for (int i = 0; i < PM_BODIES && status == 0; i++)
        status = pm_receive_bytes(fd, message->bodies[i], message->header.sizes[i], deadline);
    if (status < 0)
        pm_message_free(message);
    return status;
}

int pm_message_allocate(struct pm_message *message)
{
    for (int i = 0; i < PM_BODIES; i++) {
        size_t size = message->header.sizes[i];
        errno = EMSGSIZE;
        if (size > PM_BODY_BYTES_MAX || !(message->bodies[i] = malloc(size + 1)))
            return -1;
        message->bodies[i][size] = 0;
    }
    return 0;
}

void pm_message_free(struct pm_message *message)
{
    for (int i = 0; i < PM_BODIES; i++) {
        free(message->bodies[i]);
        message->bodies[i] = NULL;
    }
}

static int start_connecting(const char *host, unsigned port)
{
    struct addrinfo wanted = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                              .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    char service[8];

    snprintf(service, sizeof service, "%u", port);
    if (getaddrinfo(host, service, &wanted, &found) != 0)
        return -1;
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && connect(fd, found->ai_addr, found->ai_addrlen) < 0 && errno != EINPROGRESS) {
        close(fd);
        fd = -1;
    }
    freeaddrinfo(found);
    return fd;
}

static int greet(int fd, const struct pm_address *address, double deadline)
{
    struct pm_hello hello = {PM_GATHER_BUILD, address->of_nodes};

    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (pm_send_bytes(fd, &hello, sizeof hello, deadline) < 0 ||
        pm_receive_bytes(fd, &hello, sizeof hello, deadline) < 0)
        return -1;
    errno = EACCES;
    return pm_secret_equals(hello.secret, address->of_gatherer) ? 0 : -1;
}

/* All hosts are tried at once, since a firewall gives no answer. Returns -1 with errno set. */
static int first_to_answer(struct pollfd *attempts, int open, const struct pm_address *address,
                           double connect_by, double deadline)
{
    for (errno = ENETUNREACH; open > 0;) {
        if (poll(attempts, address->host_count, pm_milliseconds_until(connect_by)) <= 0) {
            errno = ETIMEDOUT;
            break;
        }
        for (int i = 0; i < address->host_count; i++) {
            int fd = attempts[i].fd;
            if (!attempts[i].revents)
                continue;
            attempts[i].fd = -1;
            if (greet(fd, address, deadline) == 0)
                return fd;
            close(fd);
            open--;
        }
    }
    return -1;
}

int pm_gatherer_connect(const char *supervisor, double connect_seconds, double deadline,
                        struct pm_error *error)
{
    struct pollfd attempts[PM_ADDRESS_HOSTS] = {{0}};
    struct pm_address address;
    int open = 0;

    if (!pm_address_parse(supervisor, &address))
        return pm_fail(error, "nothing gathers the nodes' summaries");
    pm_address_localize(&address);
    for (int i = 0; i < address.host_count; i++) {
        attempts[i] = (struct pollfd){start_connecting(address.hosts[i], address.port), POLLOUT, 0};
        open += attempts[i].fd >= 0;
    }
    double connect_by = fmin(pm_monotonic_seconds() + connect_seconds, deadline);
    int fd = first_to_answer(attempts, open, &address, connect_by, deadline);
    if (fd < 0)
        pm_fail(error, "port %u of %s, which gathers the nodes' summaries, cannot be reached: %m",
                address.port, address.host_count ? address.hosts[0] : "the launching host");
    for (int i = 0; i < address.host_count; i++)
        if (attempts[i].fd >= 0)
            close(attempts[i].fd);
    return fd;
}
