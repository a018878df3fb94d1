/* HTTP: a thread for each connection, within limits of size, time and memory. */
#ifndef PM_SERVER_H
#define PM_SERVER_H

#include <microhttpd.h>

#include "reporter/portal/portal.h"

/* Takes over a listening socket. Stop the result with MHD_stop_daemon. */
struct MHD_Daemon *pm_server_start(const struct pm_portal *portal, int listener,
                                   struct pm_error *error);

#endif
