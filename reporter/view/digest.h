/* The week of a user or an account as a letter. portal/store/digest.h describes `digest`. */
#ifndef PM_VIEW_DIGEST_H
#define PM_VIEW_DIGEST_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* `portal` is the address that links lead to, or NULL. Sets LC_CTYPE. */
void pm_digest_print(FILE *out, const json_t *digest, const char *portal, bool as_html);

#endif
