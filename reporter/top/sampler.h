/* Reads the pages of the user's runs on this node. It writes to none, and waits for nothing. */
#ifndef PM_SAMPLER_H
#define PM_SAMPLER_H

#include <jansson.h>

struct pm_sampler;

/* `page_dir` is the site's, or NULL. `job`, ID or ID.STEP, leaves other jobs out unless it is
 * NULL; a heterogeneous job has `components` ids, from ID on. Both texts must outlive the sampler.
 */
struct pm_sampler *pm_sampler_create(const char *page_dir, const char *job, int components);
void pm_sampler_destroy(struct pm_sampler *sampler);

/* An array with this node's part of each run: a run of a snapshot, but with "interval.regions" for
 * the time since the previous call. */
json_t *pm_sampler_take(struct pm_sampler *sampler);

#endif
