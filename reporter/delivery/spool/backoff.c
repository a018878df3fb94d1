#include "reporter/delivery/spool/backoff.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "reporter/base/json.h"
#include "reporter/base/seconds.h"

#define FILE_NAME "backoff.json"
enum { WAIT_MAX = 60, RETRY_AFTER_MAX = 3600 };

struct pm_backoff pm_backoff_read(const struct pm_spool *spool)
{
    int fd = openat(spool->state, FILE_NAME, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && spool->next)
        return pm_backoff_read(spool->next);
    json_t *saved = fd < 0 ? NULL : json_loadfd(fd, 0, NULL);
    pid_t sender = (pid_t)fmax(fmin(pm_json_number_or(saved, "sender_pid", 0), INT_MAX), 0);
    struct pm_backoff backoff = {
        .failures = (int)fmin(pm_json_number_or(saved, "failures", 0), 1e9),
        .next_unix_s = pm_json_number_or(saved, "next_unix_s", 0),
        .has_retry_after = pm_json_is_true(saved, "retry_after"),
        .is_posting = sender && (kill(sender, 0) == 0 || errno == EPERM),
    };

    snprintf(backoff.cause, sizeof backoff.cause, "%s", pm_json_text_or(saved, "cause", ""));
    json_decref(saved);
    if (fd >= 0)
        close(fd);
    return backoff;
}

double pm_backoff_remaining(const struct pm_backoff *backoff)
{
    double seconds = backoff->next_unix_s - pm_clock_seconds(CLOCK_REALTIME);

    /* A longer wait than is ever set means that the clock was put back. */
    return seconds > RETRY_AFTER_MAX ? 0 : fmax(seconds, 0);
}

static int save(const struct pm_spool *spool, const char *text, struct pm_error *error)
{
    int status = pm_spool_write(spool, spool->state, FILE_NAME, text, error);

    if (status == 0 || !spool->next)
        return status;
    unlinkat(spool->state, FILE_NAME, 0); /* it is out of date, and would be read first */
    return save(spool->next, text, error);
}

static void note_failure(const struct pm_spool *spool, int failures, double retry_after_seconds,
                         const char *cause, pid_t sender)
{
    double now = pm_clock_seconds(CLOCK_REALTIME);
    /* Jitter from the clock's microseconds keeps the nodes from all retrying at once. */
    double own = fmin(exp2(failures - 1), WAIT_MAX) * (1 - fmod(now * 1e3, 1) / 4);
    double wait = fmax(own, fmin(retry_after_seconds, RETRY_AFTER_MAX));
    json_t *saved = json_pack("{si si sf sb so* si}", "schema", 1, "failures", failures,
                              "next_unix_s", now + wait, "retry_after", retry_after_seconds > 0,
                              "cause", json_string(cause), "sender_pid", sender);
    char *text = json_dumps(saved, 0);
    struct pm_error error;

    if (text && save(spool, text, &error) < 0)
        pm_warn("%s", error.text);
    free(text);
    json_decref(saved);
}

void pm_backoff_fail(const struct pm_spool *spool, int failures, double retry_after_seconds,
                     const char *cause)
{
    note_failure(spool, failures, retry_after_seconds, cause, 0);
}

void pm_backoff_begin(const struct pm_spool *spool, int failures)
{
    note_failure(spool, failures, 0, "the last attempt has not ended", getpid());
}

void pm_backoff_clear(const struct pm_spool *spool)
{
    for (; spool; spool = spool->next)
        unlinkat(spool->state, FILE_NAME, 0);
}
