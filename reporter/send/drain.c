#include "reporter/send/drain.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reporter/report/report.h"
#include "reporter/send/backoff.h"

/* A quick drain starts no post after the first figure, and gives each the second. */
#define QUICK_START_SECONDS 0.25
#define QUICK_POST_SECONDS 1.25
/* A longer pause is left to a later job or to the timer. */
#define PATIENCE_SECONDS 300

/* The size, or -1. */
static ssize_t read_report(int folder, const char *name, char **body)
{
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    ssize_t size = -1;

    if (fd >= 0 && (*body = malloc(PM_REPORT_BYTES_MAX + 1)))
        size = read(fd, *body, PM_REPORT_BYTES_MAX + 1);
    if (fd >= 0)
        close(fd);
    return size;
}

static int deliver(struct pm_drain *drain, const char *name, struct pm_error *error)
{
    const struct pm_spool *spool = drain->spool;
    enum pm_outcome outcome = PM_POST_REFUSED;
    char *body = NULL, key[NAME_MAX + 1];
    ssize_t size = read_report(spool->queue, name, &body);
    bool is_gone = size < 0 && errno == ENOENT;
    double timeout = drain->timeout_seconds > 0 ? drain->timeout_seconds : 10;

    snprintf(key, sizeof key, "\"%.*s\"", (int)(strlen(name) - strlen(".json")), name);
    if (drain->mode == PM_DRAIN_QUICK)
        timeout = fmin(timeout, QUICK_POST_SECONDS);
    if (size < 0)
        pm_fail(error, "cannot read it: %m");
    else /* A snapshot keeps its name while its contents change, so that is no key. */
        outcome = pm_endpoint_post(drain->endpoint, strstr(name, "-running.json") ? NULL : key,
                                   body, size, timeout, error);
    free(body);
    if (is_gone)
        return 0;
    if (outcome == PM_POST_FAILED) {
        /* To the back of the queue, in case this very report is what makes the portal fail. */
        if (drain->endpoint->status == 500)
            utimensat(spool->queue, name, NULL, 0);
        return -1;
    }
    if (outcome == PM_POST_REFUSED) {
        pm_warn("%s/refused/%s is set aside: %s", spool->path, name, error->text);
        drain->refused++;
        return pm_spool_refuse(spool, name, error->text, error);
    }
    drain->accepted++;
    if (unlinkat(spool->queue, name, 0) < 0 && errno != ENOENT)
        return pm_fail(error, "cannot remove %s from the spool: %m", name);
    return 0;
}

static int deliver_all(struct pm_drain *drain, int failures, struct pm_error *error)
{
    double end = drain->mode == PM_DRAIN_QUICK ? pm_unix_seconds() + QUICK_START_SECONDS : INFINITY;
    bool tried = false;
    int status = 0;

    /* Listed again and again, since a step that ends meanwhile leaves its reports to us. */
    for (bool more = true; more && status == 0;) {
        struct pm_spool_list list = {0};
        status = pm_spool_list(drain->spool->queue, &list, error);
        more = list.count > 0;
        for (size_t i = 0; i < list.count && more && status == 0; i++) {
            /* A sender that is killed while it waits must count as a failure too. */
            if (!tried)
                pm_backoff_fail(drain->spool, failures + 1, 0, "the last attempt has not ended");
            tried = true;
            status = deliver(drain, list.entries[i].name, error);
            more = pm_unix_seconds() < end;
        }
        pm_spool_list_free(&list);
    }
    if (status < 0)
        pm_backoff_fail(drain->spool, drain->accepted ? 1 : failures + 1,
                        drain->endpoint->retry_after_seconds, error->text);
    else if (tried)
        pm_backoff_clear(drain->spool);
    return status;
}

/* Takes the sender's lock once an attempt is due. Only one process waits, holding a second lock. */
static bool await_turn(const struct pm_spool *spool)
{
    if (flock(spool->state, LOCK_EX | LOCK_NB) < 0)
        return false;
    for (;;) {
        flock(spool->queue, LOCK_EX);
        struct pm_backoff backoff = pm_backoff_read(spool);
        double seconds = pm_backoff_remaining(&backoff);
        if (seconds == 0 || seconds > PATIENCE_SECONDS) {
            flock(spool->state, LOCK_UN);
            return seconds == 0;
        }
        flock(spool->queue, LOCK_UN);
        usleep((useconds_t)(1e6 * fmin(seconds, 5)));
    }
}

int pm_drain(struct pm_drain *drain, struct pm_error *error)
{
    const struct pm_spool *spool = drain->spool;
    bool is_quick = drain->mode == PM_DRAIN_QUICK;
    bool has_turn = drain->mode == PM_DRAIN_PATIENT
                        ? await_turn(spool)
                        : flock(spool->queue, LOCK_EX | (is_quick ? LOCK_NB : 0)) == 0;
    struct pm_backoff backoff = pm_backoff_read(spool);
    double pause = backoff.portal_says_so ? pm_backoff_remaining(&backoff) : 0;
    int status = 0;

    if (drain->mode == PM_DRAIN_NOW && pause > 0)
        status = pm_fail(error, "the portal asked for a pause, which ends in %.0f s", ceil(pause));
    else if (has_turn && !(is_quick && backoff.failures))
        status = deliver_all(drain, backoff.failures, error);
    flock(spool->queue, LOCK_UN);
    return status;
}
