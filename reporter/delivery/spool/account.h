/* Giving up root, and leaving the parent. */
#ifndef PM_ACCOUNT_H
#define PM_ACCOUNT_H

#include <sys/types.h>

#include "reporter/base/config.h"

struct pm_account {
    uid_t uid;
    gid_t gid;
    char name[256]; /* gives the supplementary groups; "" for none */
};

/* Who owns the spool and talks to the portal: `sender_user`, by default "popmeter" if there is
 * such a user and else "nobody". It is never root. A process that is not root stays who it is. */
int pm_account_of_sender(const struct pm_config *config, struct pm_account *account,
                         struct pm_error *error);

/* Becomes that user for good. Does nothing in a process that is not root. */
int pm_account_become(const struct pm_account *account, struct pm_error *error);

/* Goes on in the background, with no output and no signal blocked. */
int pm_detach(struct pm_error *error);

#endif
