#include "reporter/portal/listen.h"

#include <errno.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BACKLOG = 4096, HOST_MAX = 256, PORT_MAX = 65535 };

static int bind_to(const struct addrinfo *place, char port[NI_MAXSERV])
{
    int listener = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1;
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;

    if (listener < 0)
        return -1;
    if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(listener, place->ai_addr, place->ai_addrlen) == 0 && listen(listener, BACKLOG) == 0 &&
        getsockname(listener, (struct sockaddr *)&bound, &size) == 0 &&
        getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, NI_MAXSERV, NI_NUMERICSERV) ==
            0)
        return listener;

    int cause = errno;
    close(listener);
    errno = cause;
    return -1;
}

static int listen_on(const char *address, char url[PM_URL_MAX], struct pm_error *error)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const char *colon = strrchr(address, ':');
    char host[HOST_MAX], port[NI_MAXSERV];
    struct addrinfo *places;
    int listener = -1;

    if (!colon || colon == address || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")] ||
        strtol(colon + 1, NULL, 10) > PORT_MAX)
        return pm_fail(error, "\"%s\" is not HOST:PORT, such as " PM_DEFAULT_ADDRESS, address);

    int length = colon - address;
    bool bracketed = address[0] == '[' && colon[-1] == ']';
    snprintf(host, sizeof host, "%.*s", length - 2 * bracketed, address + bracketed);
    int code = getaddrinfo(host, colon + 1, &hints, &places);
    if (code != 0)
        return pm_fail(error, "cannot listen on %s: %s", address, gai_strerror(code));
    for (struct addrinfo *place = places; place && listener < 0; place = place->ai_next)
        listener = bind_to(place, port);
    if (listener < 0)
        pm_fail(error, "cannot listen on %s: %m", address);
    else
        snprintf(url, PM_URL_MAX, "http://%.*s:%s/", length, address, port);
    freeaddrinfo(places);
    return listener;
}

int pm_listen(const char *address, char url[PM_URL_MAX], struct pm_error *error)
{
    int listener = listen_on(address ? address : PM_DEFAULT_ADDRESS, url, error);

    /* On a login node, another user's portal may have the port. */
    if (listener < 0 && !address)
        listener = listen_on("127.0.0.1:0", url, error);
    return listener;
}
