#include "reporter/top/remote.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reporter/base/seconds.h"
#include "reporter/top/slurm_job.h"

enum { PIECE = 900, EXIT_SECONDS = 3 }; /* Slurm's messages hold 1,024 bytes */

struct node {
    char *text; /* of an answer that is still coming */
    size_t size;
    json_t *parts; /* NULL until it has answered */
};

struct pm_remote {
    struct pm_child srun;
    char unread[65536]; /* the start of a line */
    size_t unread_size;
    char srun_message[400]; /* srun's first error, or else the last thing that it said */
    unsigned long job;
    bool any_answer;
    int node_count, answered;
    struct node nodes[];
};

struct pm_remote *pm_remote_start(const struct pm_source_options *options, struct pm_error *error)
{
    struct pm_slurm_job job;
    struct pm_remote *remote;

    if (pm_slurm_job_find(options->job, &job, error) < 0)
        return NULL;
    if (!(remote = calloc(1, sizeof *remote + job.nodes * sizeof *remote->nodes))) {
        pm_fail(error, "out of memory");
        return NULL;
    }
    remote->job = job.id;
    remote->node_count = job.nodes;
    if (pm_slurm_job_start_feeds(&job, options, &remote->srun, error) == 0)
        return remote;
    free(remote);
    return NULL;
}

void pm_remote_stop(struct pm_remote *remote)
{
    if (!remote)
        return;

    ssize_t got;

    /* The tasks exit when their input ends, so Slurm records the step as completed, not killed. */
    pm_child_close_input(&remote->srun);
    do
        got = pm_read_until(pm_remote_descriptor(remote), remote->unread, sizeof remote->unread,
                            pm_monotonic_seconds() + EXIT_SECONDS);
    while (got > 0);
    if (got < 0)
        kill(remote->srun.pid, SIGKILL);
    pm_child_finish(&remote->srun);
    for (int i = 0; i < remote->node_count; i++) {
        free(remote->nodes[i].text);
        json_decref(remote->nodes[i].parts);
    }
    free(remote);
}

unsigned long pm_remote_job(const struct pm_remote *remote)
{
    return remote->job;
}

int pm_remote_descriptor(const struct pm_remote *remote)
{
    return fileno(remote->srun.output);
}

static void take_line(struct pm_remote *remote, char *line)
{
    char *rest = line;
    long task = *line == '@' ? strtol(line + 1, &rest, 10) : -1;

    if (task < 0 || task >= remote->node_count || (*rest != '+' && *rest != '.')) {
        if (!strstr(remote->srun_message, "error"))
            snprintf(remote->srun_message, sizeof remote->srun_message, "%s", line);
        return;
    }

    struct node *node = &remote->nodes[task];
    size_t size = strlen(rest + 1);
    char *text = realloc(node->text, node->size + size + 1);

    if (!text)
        return;
    memcpy(text + node->size, rest + 1, size + 1);
    node->text = text;
    node->size += size;
    if (*rest == '+')
        return;

    json_t *parts = json_loads(text, 0, NULL);
    node->size = 0;
    if (!parts)
        return;
    remote->any_answer = true;
    remote->answered += !node->parts;
    json_decref(node->parts);
    node->parts = parts;
}

int pm_remote_read(struct pm_remote *remote, struct pm_error *error)
{
    ssize_t size = read(pm_remote_descriptor(remote), remote->unread + remote->unread_size,
                        sizeof remote->unread - remote->unread_size);
    char *line = remote->unread, *end = line + remote->unread_size + (size > 0 ? size : 0);

    if (size < 0 && errno == EINTR)
        return 1;
    if (size <= 0)
        return remote->any_answer
                   ? 0
                   : pm_fail(error, "cannot reach the job's nodes: %s",
                             *remote->srun_message ? remote->srun_message : "srun ended");
    for (char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
        *newline = '\0';
        take_line(remote, line);
    }
    remote->unread_size = (end - line) % sizeof remote->unread; /* no line of ours fills it */
    memmove(remote->unread, line, remote->unread_size);
    return 1;
}

bool pm_remote_all_answered(const struct pm_remote *remote)
{
    return remote->answered == remote->node_count;
}

json_t *pm_remote_take(struct pm_remote *remote, int *silent)
{
    json_t *parts = json_array();

    for (int i = 0; i < remote->node_count; i++) {
        json_array_extend(parts, remote->nodes[i].parts);
        json_decref(remote->nodes[i].parts);
        remote->nodes[i].parts = NULL;
    }
    *silent = remote->node_count - remote->answered;
    remote->answered = 0;
    return parts;
}

int pm_remote_send(FILE *out, const json_t *parts, struct pm_error *error)
{
    const char *task = getenv("SLURM_PROCID");
    char *text = json_dumps(parts, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(13));
    size_t size = text ? strlen(text) : 0;

    for (size_t sent = 0; sent < size; sent += PIECE)
        fprintf(out, "@%s%c%.*s\n", task ? task : "0", sent + PIECE < size ? '+' : '.', PIECE,
                text + sent);
    free(text);
    return fflush(out) == 0 ? 0 : pm_fail(error, "cannot send: %m");
}
