/* A rank reads its use of its core only when it calls MPI. This does it for a rank that is in a
 * long call or a long stretch outside. */
#ifndef PM_LIVE_H
#define PM_LIVE_H

#include "lib/model/page.h"

/* Copies the page's activity, and brings the copy up to tick `now` if the rank is `alive` and /proc
 * tells how. The rank notices nothing. */
void pm_live_activity(const struct pm_page *page, bool alive, uint64_t now,
                      struct pm_activity *out);

#endif
