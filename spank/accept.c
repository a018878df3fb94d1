/* The sender's side of the hand-over: checks reports and spools them. See handover.h. */
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/model/hash.h"
#include "reporter/analysis/analysis.h"
#include "reporter/delivery/job/facts.h"
#include "reporter/report/report.h"
#include "spank/handover.h"

enum { WARNINGS_MAX = 3 };

/* Writes a report into the spool. A final report is named by its hash, so handing it over twice
 * does no harm. A run has one snapshot for each node, which the next snapshot or the final report
 * replaces. If the last try fails, a final report is logged as dropped. */
static int store(const struct pm_handover *handover, const struct pm_spool *spool,
                 const json_t *report, const char *text, bool is_last_try, struct pm_error *error)
{
    char stem[160], host[HOST_NAME_MAX + 1] = "", snapshot[NAME_MAX + 1], final[NAME_MAX + 1];

    gethostname(host, sizeof host);
    snprintf(stem, sizeof stem, "%u-%s-%s", handover->user.uid,
             pm_json_text_or(report, "job.id", ""), pm_json_text(report, "run_id"));
    snprintf(snapshot, sizeof snapshot, "%s-%s-running.json", stem, host);
    snprintf(final, sizeof final, "%s-%016" PRIx64 ".json", stem, pm_hash_text(0, text, SIZE_MAX));
    if (pm_json_text_is(report, "status", "running"))
        return pm_spool_write(spool, spool->queue, snapshot, text, error);
    if (pm_spool_write(spool, spool->queue, final, text, error) < 0) {
        if (is_last_try)
            pm_spool_log_drop(spool, final, error->text);
        return -1;
    }
    unlinkat(spool->queue, snapshot, 0);
    return 0;
}

/* Spools one file's contents. It skips what is no report, and fails only if the spool does. */
static int take(const struct pm_handover *handover, const struct pm_spool *spool, const char *bytes,
                size_t size, bool is_last_try, struct pm_error *error)
{
    static int warnings;
    json_t *report = pm_report_parse(bytes, size, error);
    char *text = NULL;
    int status = 0;

    if (!report && warnings++ < WARNINGS_MAX)
        pm_warn("a file in %s is no report: %s", handover->folder, error->text);
    if (report && !(pm_json_number(pm_report_global(report), "elapsed_s") <
                    handover->config->monitor.min_seconds)) {
        pm_facts_apply(report, handover->records, &handover->job, handover->step);
        json_object_del(report, "url");
        pm_report_conclude(report, handover->config);
        text = pm_report_dump(report);
        status =
            text ? store(handover, spool, report, text, is_last_try, error) : pm_fail(error, "%m");
    }
    free(text);
    json_decref(report);
    return status;
}

static bool acknowledge(int peer)
{
    return send(peer, "", 1, MSG_NOSIGNAL) == 1;
}

/* The last try when the reserve is full. It shares a file system with the user's folder, so
 * acknowledging the file first, which makes the peer remove it, frees the space for the report. The
 * file is gone once the peer sends more or ends. */
static void take_after_freeing_space(const struct pm_handover *handover,
                                     const struct pm_spool *reserve, int peer, const char *bytes,
                                     size_t size)
{
    struct pm_error error;

    if (acknowledge(peer))
        poll(&(struct pollfd){peer, POLLIN, 0}, 1, -1);
    if (take(handover, reserve, bytes, size, true, &error) < 0)
        pm_warn("a report is dropped: %s", error.text);
}

int pm_handover_accept(const struct pm_handover *handover, const struct pm_spool *spool, int peer,
                       struct pm_error *error)
{
    char *bytes = malloc(PM_REPORT_BYTES_MAX);
    int status = bytes ? 0 : pm_fail(error, "%m");
    double untrimmed = 0;

    for (uint32_t size;
         status == 0 && recv(peer, &size, sizeof size, MSG_WAITALL) == sizeof size;) {
        if (size > PM_REPORT_BYTES_MAX ||
            (size > 0 && recv(peer, bytes, size, MSG_WAITALL) != (ssize_t)size))
            break;
        untrimmed += fmax(size, 4096);
        status = take(handover, spool, bytes, size, false, error);
        if (status < 0 && spool->is_reserve) {
            take_after_freeing_space(handover, spool, peer, bytes, size);
            status = 0;
        } else if (status == 0 && !acknowledge(peer)) {
            break;
        }
        /* Trimming reads the whole spool, so many small reports share one. */
        if (status == 0 && untrimmed > spool->bytes_max / 32) {
            status = pm_spool_trim(spool, error);
            untrimmed = 0;
        }
    }
    free(bytes);
    return status == 0 && untrimmed > 0 ? pm_spool_trim(spool, error) : status;
}
