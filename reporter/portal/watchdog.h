/* Closes connections that take too long to send a request.
 *
 * libmicrohttpd's own timeout starts anew with each byte, so a client that trickles would keep its
 * thread for ever. Thread-safe. */
#ifndef PM_WATCHDOG_H
#define PM_WATCHDOG_H

#include <stdbool.h>
#include <stdint.h>

enum { PM_CONNECTIONS_MAX = 512 };

struct pm_watched;

/* A new connection waits for its first request. When places run short, the one that has waited
 * longest makes room. Remove a connection before its socket is closed. */
struct pm_watched *pm_watchdog_add(int socket);
void pm_watchdog_remove(struct pm_watched *watched);

/* The clock runs only while the portal waits for the client. `watched` may be NULL. */
void pm_watchdog_set_waiting(struct pm_watched *watched, bool waiting);

/* To be called a few times a second. */
void pm_watchdog_sweep(double timeout_seconds);

struct pm_watchdog_counts {
    int64_t open, dropped;
};
struct pm_watchdog_counts pm_watchdog_counts(void);

#endif
