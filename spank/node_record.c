/* popmeter-collect's part in the account of a job. See node_record.h. */
#include "spank/node_record.h"

#include <poll.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "reporter/base/child.h"
#include "reporter/base/file.h"
#include "reporter/delivery/gather/control.h"
#include "reporter/delivery/job/facts.h"
#include "reporter/delivery/node/exchange.h"
#include "reporter/report/report.h"

enum { BOX_MS = 1000, TELL_SECONDS = 4, SPOOL_SECONDS = 5 };

static json_t *load_described(int records)
{
    int fd = openat(records, PM_SLURM_FILE, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    json_t *described = fd < 0 ? NULL : json_loadfd(fd, 0, NULL);

    if (fd >= 0)
        close(fd);
    return described;
}

/* Where the site's default is off, a batch job that was switched on only for some of its steps has
 * no account, since the others would pass for idle time. */
static bool covers_whole_job(const struct pm_handover *handover, const json_t *described)
{
    struct pm_node_usage usage;

    return handover->config->slurm.default_on || !pm_json_is_true(described, "slurm.batch") ||
           (pm_usage_read(handover->records, &usage) == 0 && usage.has_script);
}

/* The record as text, to be freed, or NULL. */
static char *record_text(const struct pm_handover *handover, const char *id)
{
    const struct passwd *user = faccessat(handover->records, PM_JOB_RECORD, F_OK, 0) < 0
                                    ? getpwuid(handover->user.uid)
                                    : NULL;
    json_t *record = pm_facts_node_record(handover->records, id, user ? user->pw_name : NULL);
    json_t *described = load_described(handover->records);

    if (record && described && covers_whole_job(handover, described))
        pm_facts_add_slurm(record, described, handover->records);
    char *text = record ? pm_report_dump(record) : NULL;
    json_decref(described);
    json_decref(record);
    return text;
}

static int ask_controller(const struct pm_handover *handover, const char *id,
                          struct pm_error *error)
{
    json_t *described = pm_facts_ask_controller(id, error);

    if (!described) /* the prolog's record is enough for the hours */
        described = json_pack("{s{sf}}", "slurm", "ended_unix_s", pm_clock_seconds(CLOCK_REALTIME));
    char *text = pm_report_dump(described);
    int status = !text || fchdir(handover->records) < 0
                     ? pm_fail(error, "cannot keep what Slurm says of the job: %m")
                     : pm_file_replace(PM_SLURM_FILE, text, strlen(text), 0644, error);
    free(text);
    json_decref(described);
    return status;
}

int pm_node_record_ask(const struct pm_handover *handover, const char *id, int control,
                       struct pm_error *error)
{
    int kind, fd = -1;

    if (ask_controller(handover, id, error) < 0)
        return -1;
    if (getsockopt(control, SOL_SOCKET, SO_TYPE, &kind, &(socklen_t){sizeof kind}) < 0)
        return 0;
    char *text = record_text(handover, id);
    if (text && (fd = memfd_create("record", MFD_CLOEXEC)) >= 0 && dprintf(fd, "%s", text) > 0) {
        pm_control_send(control, PM_CONTROL_RECORD, fd);
        poll(&(struct pollfd){control, POLLIN, 0}, 1, BOX_MS);
    }
    if (fd >= 0)
        close(fd);
    free(text);
    return 0;
}

int pm_node_record_tell(const struct pm_handover *handover, const char *id, int input,
                        struct pm_error *error)
{
    char supervisor[PM_SUPERVISOR_SIZE] = "", *text = record_text(handover, id);
    int status = 0;

    alarm(TELL_SECONDS);
    close(handover->records);
    close(PM_NAMESPACE_FD);
    /* The job's environment has named the address, so only its user may connect there. */
    if (text && recv(input, supervisor, sizeof supervisor - 1, MSG_DONTWAIT) > 0 &&
        (status = pm_account_become(&handover->user, error)) == 0)
        pm_exchange_record(supervisor, handover->folder, text);
    free(text);
    return status;
}

static int write_as_sender(const struct pm_config *config, bool to_reserve, const char *name,
                           const char *text, struct pm_error *error)
{
    struct pm_account sender;
    struct pm_spool spool;

    if (pm_account_of_sender(config, &sender, error) < 0 ||
        (to_reserve ? pm_reserve_open : pm_spool_open)(&spool, config, &sender, error) < 0 ||
        pm_account_become(&sender, error) < 0 ||
        pm_spool_write(&spool, spool.queue, name, text, error) < 0)
        return -1;
    return pm_spool_trim(&spool, error);
}

static bool spool_in_child(const struct pm_config *config, bool to_reserve, const char *name,
                           const char *text)
{
    struct pm_error error;
    pid_t child = fork();

    if (child == 0) {
        alarm(SPOOL_SECONDS);
        int status = write_as_sender(config, to_reserve, name, text, &error);
        if (status < 0)
            pm_warn("%s", error.text);
        _exit(status < 0);
    }
    return child > 0 && pm_wait(child) == 0;
}

int pm_node_record_spool(const struct pm_handover *handover, const char *id, struct pm_error *error)
{
    char name[NAME_MAX + 1], host[HOST_NAME_MAX + 1] = "", *text = record_text(handover, id);

    gethostname(host, sizeof host);
    /* A batch job always runs on its first node. If nothing is left of that, its last step has
     * cleared the folder because there was no prolog, as after a quick requeue. */
    json_t *described = load_described(handover->records);
    bool was_sent = pm_json_is_true(described, "slurm.batch") &&
                    faccessat(handover->records, PM_USAGE_FILE, F_OK, 0) < 0;
    json_decref(described);
    snprintf(name, sizeof name, "%u-%s-%s-%.0f" PM_SPOOL_RECORD_SUFFIX, handover->user.uid, id,
             host, pm_clock_seconds(CLOCK_REALTIME));
    bool spooled = text && (was_sent || spool_in_child(handover->config, false, name, text) ||
                            spool_in_child(handover->config, true, name, text));
    free(text);
    return spooled ? 0 : pm_fail(error, "the record of job %s is dropped", id);
}
