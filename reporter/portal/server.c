#include "reporter/portal/server.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/base/child.h"
#include "reporter/base/seconds.h"
#include "reporter/portal/monitoring.h"
#include "reporter/portal/routes.h"
#include "reporter/portal/watchdog.h"
#include "reporter/report/report.h"

/* Limits on the memory of all bodies together. Large ones get only part of it, so that they cannot
 * keep the usual ones out. */
enum { SMALL_BODY = 128 << 10, ROOM_FOR_LARGE = 9 << 20, ROOM = 16 << 20 };
enum { LINGER_SECONDS = 2 };

static atomic_size_t buffered; /* bytes, over all requests */

struct exchange {
    struct pm_request request;
    const struct pm_route *route;
    double began;
    size_t capacity; /* of the request's body */
    bool unread;     /* it was answered before its body had come */
    unsigned refusal;
    struct pm_error error;
};

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static int socket_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void set_waiting(struct MHD_Connection *connection, bool waiting)
{
    pm_watchdog_set_waiting(
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
        waiting);
}

static void release_body(struct exchange *exchange)
{
    free(exchange->request.body);
    exchange->request.body = NULL;
    buffered -= exchange->capacity;
    exchange->capacity = 0;
}

static void refuse_size(struct exchange *exchange)
{
    exchange->refusal = 413; /* libmicrohttpd has renamed this status's macro twice */
    pm_fail(&exchange->error, "too large for a report: the limit is %d MiB",
            PM_REPORT_BYTES_MAX >> 20);
}

/* Memory is taken as the bytes come, so a client that only announces a length holds none. */
static bool grow_body(struct exchange *exchange, size_t needed)
{
    size_t capacity = needed > 2 * exchange->capacity ? needed : 2 * exchange->capacity;

    capacity = capacity > PM_REPORT_BYTES_MAX ? PM_REPORT_BYTES_MAX : capacity;
    size_t added = capacity - exchange->capacity;
    bool fits = atomic_fetch_add(&buffered, added) + added <=
                (capacity > SMALL_BODY ? ROOM_FOR_LARGE : ROOM);
    char *larger = fits ? realloc(exchange->request.body, capacity) : NULL;

    exchange->capacity = capacity;
    if (larger)
        exchange->request.body = larger;
    return larger != NULL;
}

/* The library allows no answer in the middle of a body, so after a refusal the rest is dropped. */
static void receive(struct exchange *exchange, const char *data, size_t size)
{
    struct pm_request *request = &exchange->request;
    size_t needed = request->body_size + size;

    if (exchange->refusal || !exchange->route->takes_body)
        return;
    if (needed > PM_REPORT_BYTES_MAX) {
        refuse_size(exchange);
    } else if (needed > exchange->capacity && !grow_body(exchange, needed)) {
        exchange->refusal = MHD_HTTP_SERVICE_UNAVAILABLE;
        pm_fail(&exchange->error, "too many reports are arriving at once");
    } else {
        memcpy(request->body + request->body_size, data, size);
        request->body_size = needed;
    }
    if (exchange->refusal)
        release_body(exchange);
}

/* A browser that follows a link to an export without a session is sent to the page, which says how
 * to log in. */
static struct pm_reply refuse(const struct exchange *exchange)
{
    const char *accepted = header(exchange->request.connection, "Accept");

    if (exchange->refusal != MHD_HTTP_UNAUTHORIZED || !strstr(exchange->route->path, ".csv") ||
        !accepted || !strstr(accepted, "text/html"))
        return pm_reply_error(exchange->refusal, exchange->error.text);

    struct pm_reply reply = pm_reply_empty(MHD_HTTP_SEE_OTHER);
    pm_reply_header(reply, "Location", "../../?login=ended");
    return reply;
}

static enum MHD_Result answer(struct exchange *exchange)
{
    const struct pm_route *route = exchange->route;

    set_waiting(exchange->request.connection, false);
    struct pm_reply reply =
        exchange->refusal ? refuse(exchange) : route->handle(&exchange->request);
    release_body(exchange);
    pm_monitoring_count_request(pm_route_index(route), route->name, reply.status,
                                pm_monotonic_seconds() - exchange->began);
    return pm_reply_send(exchange->request.connection, reply);
}

/* A request that is to be refused is refused on its headers alone. */
static enum MHD_Result begin(struct exchange *exchange, const char *method)
{
    struct MHD_Connection *connection = exchange->request.connection;
    const char *announced = header(connection, "Content-Length");
    const char *encoding = header(connection, "Content-Encoding");
    unsigned long long length = announced ? strtoull(announced, NULL, 10) : 0;

    exchange->began = pm_monotonic_seconds();
    exchange->route = pm_route_find(method, exchange->request.path);
    exchange->refusal = pm_route_admit(exchange->route, &exchange->request, &exchange->error);
    if (!exchange->refusal && length > PM_REPORT_BYTES_MAX)
        refuse_size(exchange);
    if (!exchange->refusal && encoding && strcasecmp(encoding, "identity") != 0) {
        exchange->refusal = MHD_HTTP_BAD_REQUEST;
        pm_fail(&exchange->error, "the portal takes plain JSON, with no Content-Encoding");
    }
    exchange->unread = exchange->refusal && (length || header(connection, "Transfer-Encoding"));
    return exchange->unread ? answer(exchange) : MHD_YES;
}

static enum MHD_Result on_request(void *portal, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data,
                                  size_t *size, void **state)
{
    struct exchange *exchange = *state;

    (void)version;
    if (!exchange) {
        if (!(*state = exchange = calloc(1, sizeof *exchange)))
            return MHD_NO;
        exchange->request =
            (struct pm_request){.portal = portal, .connection = connection, .path = path};
        return begin(exchange, method);
    }
    if (*size == 0)
        return answer(exchange);
    receive(exchange, data, *size);
    *size = 0;
    return MHD_YES;
}

/* Closing a socket with unread input resets it, and a client that is still sending would never see
 * why it was refused. */
static void linger(int socket)
{
    double deadline = pm_monotonic_seconds() + LINGER_SECONDS;
    char dropped[16384];

    shutdown(socket, SHUT_WR);
    while (pm_read_until(socket, dropped, sizeof dropped, deadline) > 0)
        continue;
}

static void on_completed(void *unused, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code)
{
    struct exchange *exchange = *state;

    (void)unused;
    set_waiting(connection, true);
    if (!exchange)
        return;
    if (exchange->unread && code == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        linger(socket_of(connection));
    release_body(exchange);
    free(exchange);
    *state = NULL;
}

static void on_connection(void *unused, struct MHD_Connection *connection, void **watched,
                          enum MHD_ConnectionNotificationCode code)
{
    (void)unused;
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *watched = pm_watchdog_add(socket_of(connection));
    else
        pm_watchdog_remove(*watched);
}

struct MHD_Daemon *pm_server_start(const struct pm_portal *portal, int listener,
                                   struct pm_error *error)
{
    /* No MHD_USE_ERROR_LOG: the library's messages can quote an address with a token in it. */
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD |
                     MHD_USE_POLL | MHD_USE_ITC;
    /* clang-format off */
    struct MHD_Daemon *daemon = MHD_start_daemon(flags, 0, NULL, NULL, on_request, (void *)portal,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)PM_CONNECTIONS_MAX,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)ceil(portal->timeout_seconds),
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, NULL,
        MHD_OPTION_END);
    /* clang-format on */

    if (!daemon)
        pm_fail(error, "cannot start the HTTP server: %m");
    return daemon;
}
