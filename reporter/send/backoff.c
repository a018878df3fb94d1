#include "reporter/send/backoff.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "reporter/report/json.h"

#define FILE_NAME "backoff.json"
enum { WAIT_MAX = 60, RETRY_AFTER_MAX = 3600 };

double pm_unix_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

struct pm_backoff pm_backoff_read(const struct pm_spool *spool)
{
    int fd = openat(spool->state, FILE_NAME, O_RDONLY | O_CLOEXEC);
    json_t *saved = fd < 0 ? NULL : json_loadfd(fd, 0, NULL);
    struct pm_backoff backoff = {
        .failures = (int)fmin(pm_json_number_or(saved, "failures", 0), 1e9),
        .next_unix_s = pm_json_number_or(saved, "next_unix_s", 0),
        .portal_says_so = pm_json_is_true(saved, "retry_after"),
    };

    snprintf(backoff.cause, sizeof backoff.cause, "%s", pm_json_text_or(saved, "cause", ""));
    json_decref(saved);
    if (fd >= 0)
        close(fd);
    return backoff;
}

double pm_backoff_remaining(const struct pm_backoff *backoff)
{
    double seconds = backoff->next_unix_s - pm_unix_seconds();

    /* A longer wait than is ever set means that the clock was put back. */
    return seconds > RETRY_AFTER_MAX ? 0 : fmax(seconds, 0);
}

void pm_backoff_fail(const struct pm_spool *spool, int failures, double retry_after_seconds,
                     const char *cause)
{
    double now = pm_unix_seconds();
    /* The microseconds of the clock spread the nodes, so that they do not all return at once. */
    double own = fmin(exp2(failures - 1), WAIT_MAX) * (1 - fmod(now * 1e3, 1) / 4);
    double wait = fmax(own, fmin(retry_after_seconds, RETRY_AFTER_MAX));
    json_t *saved =
        json_pack("{si si sf sb so*}", "schema", 1, "failures", failures, "next_unix_s", now + wait,
                  "retry_after", retry_after_seconds > 0, "cause", json_string(cause));
    char *text = json_dumps(saved, 0);
    struct pm_error error;

    if (text && pm_spool_write(spool, spool->state, FILE_NAME, text, &error) < 0)
        pm_warn("%s", error.text);
    free(text);
    json_decref(saved);
}

void pm_backoff_clear(const struct pm_spool *spool)
{
    unlinkat(spool->state, FILE_NAME, 0);
}
