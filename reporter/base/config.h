/* popmeter.conf, the site's settings. popmeter.conf(5) describes the file.
 *
 * The Slurm plugin reads it too, so config.c and settings.c use nothing but libc and inih. */
#ifndef PM_CONFIG_H
#define PM_CONFIG_H

#include <stdbool.h>

#include "reporter/base/error.h"

/* A site's version of one finding, from [advice.RULE]. Members that are not set are NULL. */
struct pm_config_advice {
    struct pm_config_advice *next;
    char *rule; /* in lower case */
    char *title, *next_step, *link;
    bool enabled;
    int line; /* of its first key */
};

/* Text that is not set and has no default is NULL. A list is words joined by single commas.
 * Paths are absolute, and addresses have no slash at the end. */
struct pm_config {
    char *path; /* of the file that was read, or NULL */
    struct {
        char *exclude; /* list of globs */
        char *page_dir;
        double min_seconds;
        double deadline_seconds; /* 0: not set */
        bool box, follow_containers;
    } monitor;
    struct {
        double good, fair;
    } bands;
    struct {
        bool default_on;
        char *include_partitions, *exclude_partitions, *include_users, *exclude_users; /* lists */
        char *run_dir, *spool, *sender_user;
        double spool_bytes;
        double snapshot_seconds; /* 0: no snapshots */
    } slurm;
    struct {
        bool enabled;
        char *nvml_library; /* a path, or a name for the dynamic loader to find */
    } gpu;
    struct {
        char *url;        /* base address, as the nodes reach it */
        char *public_url; /* as browsers reach it; `url` unless set */
        char *post_url;   /* where reports are posted, if not to `url`/api/v1/runs */
        char *token_file, *ca_file, *munge_socket;
        double timeout_seconds;
    } portal;
    struct pm_config_advice *advice;
};

/* Reads `path`. If that is NULL it reads $POPMETER_CONFIG, or else etc/popmeter.conf of this
 * installation, which alone may be missing. The message is "PATH:LINE: cause". */
struct pm_config *pm_config_load(const char *path, struct pm_error *error);

/* Reads exactly `path`, whatever the environment says. A NULL `path` gives the defaults. */
struct pm_config *pm_config_read(const char *path, struct pm_error *error);

void pm_config_free(struct pm_config *config);

/* The site's version of a rule, or NULL. `config` may be NULL. */
const struct pm_config_advice *pm_config_advice(const struct pm_config *config, const char *rule);

/* Whether the site has somewhere to post reports. */
static inline bool pm_config_posts(const struct pm_config *config)
{
    return config->portal.url || config->portal.post_url;
}

static inline bool pm_config_takes_snapshots(const struct pm_config *config)
{
    return pm_config_posts(config) && config->slurm.snapshot_seconds > 0;
}

/* The records of whole jobs go only to popmeter's own portal. */
static inline bool pm_config_posts_jobs(const struct pm_config *config)
{
    return config->portal.url && !config->portal.post_url;
}

static inline const char *pm_config_page_dir(const struct pm_config *config)
{
    return config->monitor.page_dir ? config->monitor.page_dir : "/dev/shm";
}

/* Whether one of a list's globs matches `word`. A NULL list matches nothing. */
bool pm_config_list_has(const char *list, const char *word);

#endif
