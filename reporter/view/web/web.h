/* The pages that a browser shows: as assets for the portal, and as one self-contained file. */
#ifndef PM_WEB_H
#define PM_WEB_H

#include <jansson.h>
#include <stddef.h>
#include <stdio.h>

#include "reporter/base/error.h"

/* The policy under which the portal's pages work. */
#define PM_WEB_POLICY                                                                              \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

struct pm_web_asset {
    const char *path; /* "/" for the page itself, else "/assets/NAME" */
    const char *type; /* for Content-Type */
    const char *etag; /* with its quotes; changes when the content does */
    const char *data;
    size_t size;
};

/* The asset at a URL's path, or NULL. Assets hold no user's data, live as long as the process and
 * refer to each other and to the API by relative addresses. Thread-safe. */
const struct pm_web_asset *pm_web_asset_find(const char *path);

/* Writes the page of a job. `reports` is one concluded report or an array of them. The timeline of
 * a traced run is taken in if its folder can be read. */
int pm_web_write_reports(FILE *out, json_t *reports, struct pm_error *error);

/* Writes the page of a comparison of runs. */
int pm_web_write_comparison(FILE *out, json_t *comparison, struct pm_error *error);

#endif
