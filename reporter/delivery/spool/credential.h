/* MUNGE credentials that are good for the portal and for nothing else. A NULL `socket` means
 * MUNGE's own default. In a build without MUNGE, both functions fail and say so. Thread-safe. */
#ifndef PM_CREDENTIAL_H
#define PM_CREDENTIAL_H

#include <sys/types.h>

#include "reporter/base/error.h"

/* The calling user's credential, to be freed. */
char *pm_credential_make(const char *socket, struct pm_error *error);

/* Each credential passes once. */
int pm_credential_check(const char *socket, const char *credential, uid_t *uid,
                        struct pm_error *error);

#endif
