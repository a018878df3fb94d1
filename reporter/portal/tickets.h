/* Login links and browser sessions. They live in memory, so no file or backup holds one, and a
 * restart ends them all. Thread-safe. */
#ifndef PM_TICKETS_H
#define PM_TICKETS_H

#include "reporter/base/secret.h"

enum { PM_USER_MAX = 257 /* bytes of a name, with the final zero */ };

enum pm_ticket_kind { PM_TICKET_LINK, PM_TICKET_SESSION };

/* An empty `user` stands for the holder of the admin token. Past 16 tickets of a kind, a user's
 * oldest one ends, so that nobody can crowd out the others. */
int pm_ticket_issue(enum pm_ticket_kind kind, const char *user, double seconds,
                    char token[PM_SECRET_RANDOM], struct pm_error *error);

/* Whether `token` is valid, and whose it is. With `spend` it is valid no more. */
bool pm_ticket_find(enum pm_ticket_kind kind, const char *token, bool spend,
                    char user[PM_USER_MAX]);

#endif
