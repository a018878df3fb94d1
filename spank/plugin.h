/* The Slurm plugin. On a node all of it runs as root, so it keeps three rules:
 * - No callback there returns an error, which would fail the job or drain the node.
 * - It opens no file of a user's, and no path that the job's environment names.
 * - What it says of a job comes from spank_get_item, the prolog's environment or the controller.
 * And it leaves no process in a step's cgroup; see cgroup.h. */
#ifndef PM_SPANK_PLUGIN_H
#define PM_SPANK_PLUGIN_H

#include <limits.h>
#include <slurm/spank.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "reporter/base/config.h"
#include "reporter/delivery/job/record.h"

struct pm_job {
    struct pm_config *config;
    uid_t uid;
    gid_t gid;
    char folder[PATH_MAX], handover[PATH_MAX], node[PATH_MAX]; /* see record.h */
    char step[16];                                             /* "" in the prolog and epilog */
    int presence; /* the FIFO of record.h, from pm_job_enter to pm_job_leave; else -1 */
    /* A socket that holds the mount namespace of the step's tasks, which the helpers read with
     * MSG_PEEK. With job_container/tmpfs the pages are visible only there. -1 if not monitored. */
    int namespace;
};

/* choice.c: what the user asks for */

enum pm_choice { PM_CHOICE_NONE, PM_CHOICE_ON, PM_CHOICE_OFF };

void pm_options_register(spank_t spank);

/* In srun, sbatch and salloc. The first passes the choice that the environment makes, such as a
 * loaded module, on to the nodes even with --export=NONE. */
void pm_choice_forward(void);
enum pm_choice pm_choice_of_command(void);

/* On the node: by the options, or else by the step's environment. */
enum pm_choice pm_choice_of_step(spank_t spank);

/* Unlike spank_getenv, this has no limit on the length. The result lasts until the next change. */
const char *pm_step_getenv(spank_t spank, const char *name);

void pm_step_switch_off(spank_t spank);
int pm_step_switch_on(spank_t spank, const struct pm_job *job, struct pm_error *error);

/* job.c: the job's folder */

/* The configuration that the plugin's arguments name. */
struct pm_config *pm_plugin_config(int count, char **arguments, struct pm_error *error);

/* Reads that configuration, and works out the job's paths. */
int pm_job_open(struct pm_job *job, spank_t spank, int count, char **arguments,
                struct pm_error *error);
void pm_job_close(struct pm_job *job);

/* In the prolog: makes the folder, with the job's record. */
int pm_job_record_prolog(const struct pm_job *job, struct pm_error *error);

/* That record, or the one that popmeter-describe has written in its place. */
bool pm_job_read_record(const struct pm_job *job, struct pm_record *record);

/* Whether the prolog has run here, so that the epilog will. */
bool pm_job_has_epilog(const struct pm_job *job);

/* flock(2), whatever signals come. */
void pm_lock(int fd);
void pm_unlock(int fd);

/* In a step: makes the folder if need be, and keeps it until the step leaves. */
int pm_job_enter(struct pm_job *job, struct pm_error *error);

/* Calls `end` if no other step of the job is on the node and no epilog will come. */
int pm_job_leave(struct pm_job *job, int (*end)(const struct pm_job *, struct pm_error *),
                 struct pm_error *error);

/* Removes this node's records, and tells whether no other node uses the folder. */
bool pm_job_remove_records(const struct pm_job *job);

/* Whether the site's lists let the job be monitored. The second gives 1 or 0, or -1. */
bool pm_job_user_is_included(const struct pm_job *job);
int pm_job_partition_is_included(const struct pm_job *job, struct pm_error *error);

int pm_step_enter(const struct pm_job *job, spank_t spank, struct pm_error *error);
void pm_step_leave(const struct pm_job *job);

/* supervisor.c: the gatherer of the job's runs */

/* In srun, salloc and sbatch. */
void pm_supervisor_start_in_command(bool monitored);
void pm_supervisor_end_in_command(void);

/* On the node: gives a step the supervisor of its srun, and takes any away from a batch step. */
void pm_supervisor_inherit(spank_t spank, bool batch);

/* In a batch step. The last three do nothing unless the first has been called. */
int pm_supervisor_start_in_batch(spank_t spank, const struct pm_job *job, struct pm_error *error);
void pm_supervisor_take_stderr(void);
void pm_supervisor_note_failure(spank_t spank);
void pm_supervisor_end_in_batch(void);

/* The socket to the batch step's gatherer, or -1. */
int pm_supervisor_control(void);

/* accounting.c: the record of the whole job */

/* Whether the step's use of the node is counted, monitored or not. */
bool pm_accounting_covers(spank_t spank, const struct pm_config *config, enum pm_choice choice,
                          enum pm_step_kind kind);

/* After pm_supervisor_inherit, and after pm_supervisor_start_in_batch. */
void pm_accounting_inherit(spank_t spank, bool batch);
void pm_accounting_begin_batch(spank_t spank);

/* These two bring the node's record to the batch step's gatherer, for the job's box. */
int pm_accounting_end_step(const struct pm_job *job, const struct pm_node_usage *node,
                           struct pm_error *error);
int pm_accounting_end_batch(const struct pm_job *job, struct pm_error *error);

/* In the epilog: whether this is the node that asks the controller about the job. */
bool pm_accounting_is_first_node(void);

/* When the job leaves the node: completes the record, and tells whether there is one to spool. */
int pm_accounting_end_job(const struct pm_job *job, bool is_first_node, struct pm_error *error);
bool pm_accounting_has_record(const struct pm_job *job);

/* meter.c: the step's CPU time and memory */

int pm_meter_start(const struct pm_job *job, spank_t spank, enum pm_step_kind kind,
                   struct pm_error *error);

/* Takes the last reading. Gives the node's usage, or NULL if the meter was not running. `status` is
 * as wait(2) gives it. */
const struct pm_node_usage *pm_meter_stop(int status);

/* gpus.c: sees to it that a job which has GPUs here has their sampler. Before pm_meter_start, which
 * would count the helper's CPU time. */
int pm_gpus_start(const struct pm_job *job, spank_t spank, struct pm_error *error);

/* suspension.c: the step's log of suspensions */

int pm_suspensions_start(const struct pm_job *job, struct pm_error *error);
void pm_suspensions_stop(void);

/* collector.c: the helper that reports runs while the step goes on */

/* `job` must last until it is stopped. */
int pm_collector_start(const struct pm_job *job, struct pm_error *error);
void pm_collector_stop(void);

/* watcher.c: a thread that looks after the meter, the suspensions and the collector */

/* It starts after them. It must be stopped before them, and before the plugin is unloaded, also
 * after a failure. */
int pm_watcher_start(struct pm_error *error);
void pm_watcher_stop(void);

/* Each does what is due, and returns when it wants to be called again, in pm_monotonic_seconds. */
double pm_suspensions_look(void);
double pm_meter_look(void);
double pm_collector_look(void);

/* helper.c: the other parts of the installation */

/* Notes the time at which a task ends, for the report of a run that it left unfinished. */
void pm_helper_note_end(spank_t spank);

/* Resolves `relative` against the folder of the plugin, and fails if there is no such file. */
int pm_plugin_path(const char *relative, char path[PATH_MAX], struct pm_error *error);

/* Runs `popmeter-collect ACTION` for the job, for a bounded time, and logs what it prints. It
 * gets `input` as its standard input, unless that is -1. */
int pm_helper_run(const struct pm_job *job, const char *action, int input, struct pm_error *error);

#endif
