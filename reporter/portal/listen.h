/* The portal's listening socket. */
#ifndef PM_LISTEN_H
#define PM_LISTEN_H

#include "reporter/base/error.h"

#define PM_DEFAULT_ADDRESS "127.0.0.1:8642"

enum { PM_URL_MAX = 320 };

/* Listens on "HOST:PORT" or "[IPV6]:PORT", where port 0 is any free one. NULL stands for the
 * default address, or for any port on loopback if that is taken. Returns the socket, and fills
 * `url`. */
int pm_listen(const char *address, char url[PM_URL_MAX], struct pm_error *error);

#endif
