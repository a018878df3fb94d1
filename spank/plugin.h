/* The Slurm plugin. On a node all of it runs as root, so it keeps three rules:
 * - No callback there returns an error, which would fail the job or drain the node.
 * - It opens no file of a user's, and no path that the job's environment names.
 * - What it says of a job comes from spank_get_item, or from the environment of the prolog. */
#ifndef PM_SPANK_PLUGIN_H
#define PM_SPANK_PLUGIN_H

#include <limits.h>
#include <slurm/spank.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "reporter/config/config.h"
#include "spank/record.h"

struct pm_job {
    struct pm_config *config;
    uid_t uid;
    gid_t gid;
    char folder[PATH_MAX], handover[PATH_MAX], node[PATH_MAX]; /* see record.h */
    char step[16];                                             /* "" in the prolog and epilog */
};

/* choice.c: what the user asks for */

enum pm_wish { PM_WISH_NONE, PM_WISH_ON, PM_WISH_OFF };

void pm_options_register(spank_t spank);

/* In srun, sbatch and salloc: lets a loaded module count even with --export=NONE. */
void pm_wish_forward(void);

/* On the node: by the options, or else by the step's environment. */
enum pm_wish pm_wish_of_step(spank_t spank);

void pm_step_switch_off(spank_t spank);
int pm_step_switch_on(spank_t spank, const struct pm_job *job, struct pm_error *error);

/* job.c: the job's folder */

/* Reads the configuration that the plugin's arguments name, and works out the paths. */
int pm_job_open(struct pm_job *job, spank_t spank, int count, char **arguments,
                struct pm_error *error);
void pm_job_close(struct pm_job *job);

/* In the prolog: makes the folder, with the job's record. */
int pm_job_create(const struct pm_job *job, struct pm_error *error);

/* In the epilog: removes this node's records, and tells whether no other node uses the folder. */
bool pm_job_leave(const struct pm_job *job);

/* 1 if the site's lists of users and partitions let the job be monitored, else 0, or -1. */
int pm_job_is_included(const struct pm_job *job, struct pm_error *error);

int pm_step_enter(const struct pm_job *job, spank_t spank, struct pm_error *error);
void pm_step_leave(const struct pm_job *job);

/* helper.c: the other parts of the installation */

/* Notes the time at which a task ends, for the report of a run that it left unfinished. */
void pm_helper_note_end(spank_t spank);

/* Resolves `relative` against the folder of the plugin, and fails if there is no such file. */
int pm_plugin_path(const char *relative, char path[PATH_MAX], struct pm_error *error);

/* Runs `popmeter-collect ACTION` for the job, for a bounded time, and logs what it prints. It
 * gets `input` as its standard input, unless that is -1. */
int pm_helper_run(const struct pm_job *job, const char *action, int input, struct pm_error *error);

#endif
