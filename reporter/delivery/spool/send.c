#include "reporter/delivery/spool/send.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "reporter/base/seconds.h"
#include "reporter/delivery/spool/backoff.h"
#include "reporter/delivery/spool/endpoint.h"
#include "reporter/delivery/spool/status.h"
#include "reporter/report/report.h"

/* With --quick: the time after which no post starts, and the time that each post may take. */
#define QUICK_START_SECONDS 0.25
#define QUICK_POST_SECONDS 1.25
/* A background sender leaves a longer back-off to a later job or to the timer. */
#define BACKGROUND_WAIT_MAX_SECONDS 300

struct drain {
    const struct pm_spool *spool;
    struct pm_endpoint *endpoint;
    enum pm_send_mode mode;
    double timeout_seconds; /* of one post */
    long accepted, refused; /* so far */
};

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

static int deliver(struct drain *drain, const struct pm_spool_entry *entry, struct pm_error *error)
{
    const struct pm_spool *spool = entry->spool;
    const char *name = entry->name;
    enum pm_outcome outcome = PM_POST_REFUSED;
    char *body = NULL, key[NAME_MAX + 1];
    ssize_t size = read_report(spool->queue, name, &body);
    bool is_gone = size < 0 && errno == ENOENT;
    double timeout = drain->timeout_seconds > 0 ? drain->timeout_seconds : 10;

    snprintf(key, sizeof key, "\"%.*s\"", (int)(strrchr(name, '.') - name), name);
    if (drain->mode == PM_SEND_QUICK)
        timeout = fmin(timeout, QUICK_POST_SECONDS);
    if (size < 0)
        pm_fail(error, "cannot read it: %m");
    else if (pm_spool_is_record(name))
        outcome = pm_endpoint_post_record(drain->endpoint, key, body, size, timeout, error);
    else /* A snapshot's contents change under one name, so it gets no idempotency key. */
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
        drain->refused += !pm_spool_is_record(name); /* a receiver need not take those */
        return pm_spool_refuse(spool, name, error->text, error);
    }
    drain->accepted++;
    if (unlinkat(spool->queue, name, 0) < 0 && errno != ENOENT)
        return pm_fail(error, "cannot remove %s from the spool: %m", name);
    return 0;
}

static int deliver_all(struct drain *drain, int failures, struct pm_error *error)
{
    double end =
        drain->mode == PM_SEND_QUICK ? pm_monotonic_seconds() + QUICK_START_SECONDS : INFINITY;
    bool was_portal = pm_receipt_is_expected(drain->spool, drain->endpoint->url), tried = false;
    int status = 0;

    drain->endpoint->gives_receipts = was_portal;
    /* Until the queue is empty: a step that ends meanwhile leaves its reports to this process. */
    for (bool more = true; more && status == 0;) {
        struct pm_spool_list list = {0};
        for (const struct pm_spool *spool = drain->spool; spool && status == 0; spool = spool->next)
            status = pm_spool_list(spool, spool->queue, &list, error);
        more = list.count > 0;
        for (size_t i = 0; i < list.count && more && status == 0; i++) {
            if (!tried)
                pm_backoff_begin(drain->spool, failures + 1);
            tried = true;
            status = deliver(drain, &list.entries[i], error);
            more = pm_monotonic_seconds() < end;
        }
        pm_spool_list_free(&list);
    }
    if (drain->endpoint->gives_receipts && !was_portal)
        pm_receipt_expect(drain->spool, drain->endpoint->url);
    if (status < 0)
        pm_backoff_fail(drain->spool, drain->accepted ? 1 : failures + 1,
                        drain->endpoint->retry_after_seconds, error->text);
    else if (tried)
        pm_backoff_clear(drain->spool);
    return status;
}

/* Waits until the back-off is over, and takes the lock on the queue. False if another process is
 * waiting already, which the lock on state/ shows, or if the wait is too long. */
static bool await_turn(const struct pm_spool *spool)
{
    if (flock(spool->state, LOCK_EX | LOCK_NB) < 0)
        return false;
    for (;;) {
        flock(spool->queue, LOCK_EX);
        struct pm_backoff backoff = pm_backoff_read(spool);
        double seconds = pm_backoff_remaining(&backoff);
        if (seconds == 0 || seconds > BACKGROUND_WAIT_MAX_SECONDS) {
            flock(spool->state, LOCK_UN);
            return seconds == 0;
        }
        flock(spool->queue, LOCK_UN);
        usleep((useconds_t)(1e6 * fmin(seconds, 5)));
    }
}

static int post_when_allowed(struct drain *drain, struct pm_error *error)
{
    const struct pm_spool *spool = drain->spool;
    bool is_quick = drain->mode == PM_SEND_QUICK;
    bool has_turn = drain->mode == PM_SEND_BACKGROUND
                        ? await_turn(spool)
                        : flock(spool->queue, LOCK_EX | (is_quick ? LOCK_NB : 0)) == 0;
    struct pm_backoff backoff = pm_backoff_read(spool);
    double pause = backoff.has_retry_after ? pm_backoff_remaining(&backoff) : 0;
    int status = 0;

    if (drain->mode == PM_SEND_NOW && pause > 0)
        status = pm_fail(error, "the portal asked for a pause, which ends in %.0f s", ceil(pause));
    else if (has_turn && !(is_quick && backoff.failures))
        status = deliver_all(drain, backoff.failures, error);
    flock(spool->queue, LOCK_UN);
    return status;
}

static int post_files(const struct pm_config *config, const struct pm_account *sender, char **paths,
                      struct pm_error *error)
{
    struct pm_endpoint endpoint;
    json_t *reports = json_array();
    int status = pm_endpoint_open(&endpoint, config, error);

    for (size_t i = 0; paths[i] && status == 0; i++)
        status = json_array_append_new(reports, pm_report_load(paths[i], error));
    if (status == 0)
        status = pm_account_become(sender, error);
    for (size_t i = 0; paths[i] && status == 0; i++) {
        char *body = pm_report_dump(json_array_get(reports, i));
        if (!body)
            status = pm_fail(error, "out of memory");
        else if (pm_endpoint_post(&endpoint, NULL, body, strlen(body),
                                  config->portal.timeout_seconds, error) != PM_POST_ACCEPTED)
            status = pm_fail(error, "%s: %s", paths[i], error->text);
        else
            printf("Posted %s.\n", paths[i]);
        free(body);
    }
    json_decref(reports);
    pm_endpoint_close(&endpoint);
    return status;
}

static int requeue_refused(const struct pm_spool *spool, struct pm_error *error)
{
    struct pm_spool_list list = {0};
    int status = 0;

    for (; spool && status == 0; spool = spool->next)
        status = pm_spool_list(spool, spool->refused, &list, error);
    for (size_t i = 0; i < list.count && status == 0; i++)
        status = pm_spool_requeue(list.entries[i].spool, list.entries[i].name, error);
    pm_spool_list_free(&list);
    return status;
}

static void give_up(int number)
{
    (void)number;
    _exit(1);
}

static int post_spool(struct drain *drain, bool retry_refused, struct pm_error *error)
{
    bool is_manual = drain->mode == PM_SEND_NOW || drain->mode == PM_SEND_FORCED;

    if (drain->mode == PM_SEND_QUICK) {
        /* libcurl's own time limit does not end a stalled name look-up. */
        signal(SIGALRM, give_up);
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {1, 700000}}, NULL);
    }
    if (drain->mode == PM_SEND_BACKGROUND && pm_detach(error) < 0)
        return -1;
    if (retry_refused && requeue_refused(drain->spool, error) < 0)
        return -1;
    int status = post_when_allowed(drain, error);
    if (is_manual && drain->accepted)
        printf("Posted %ld report%s.\n", drain->accepted, drain->accepted == 1 ? "" : "s");
    if (status < 0)
        return pm_fail(error, "%s; the reports stay in %s", error->text, drain->spool->path);
    if (is_manual && drain->refused)
        return pm_fail(error, "%ld refused; --status tells why", drain->refused);
    return 0;
}

int pm_send(const struct pm_send_options *options, const struct pm_config *config, char **paths,
            struct pm_error *error)
{
    struct pm_account sender;
    struct pm_spool spool;
    struct pm_endpoint endpoint = {0};
    struct drain drain = {&spool, &endpoint, options->mode, config->portal.timeout_seconds, 0, 0};

    if (pm_account_of_sender(config, &sender, error) < 0)
        return -1;
    if (*paths)
        return post_files(config, &sender, paths, error);
    if (!options->status && pm_endpoint_open(&endpoint, config, error) < 0)
        return -1;
    int status = pm_spool_open_with_reserve(&spool, config, &sender, error);
    if (status == 0 && spool.is_reserve)
        pm_warn("%s", error->text);
    if (status == 0)
        status = pm_account_become(&sender, error);
    if (status == 0)
        status = options->status ? pm_spool_print_status(stdout, "", &spool, error)
                                 : post_spool(&drain, options->retry_refused, error);
    pm_spool_close(&spool);
    pm_endpoint_close(&endpoint);
    return status;
}
