#include "reporter/top/remote.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reporter/report/child.h"
#include "reporter/util/install.h"

enum { PIECE = 900, FAREWELL_MS = 3000 }; /* Slurm's messages hold 1,024 bytes */

struct node {
    char *text; /* of an answer that is still coming */
    size_t size;
    json_t *parts; /* NULL until it has answered */
};

struct pm_remote {
    struct pm_child srun;
    char unread[65536]; /* the start of a line */
    size_t unread_size;
    char complaint[400]; /* the first thing that srun itself said */
    bool any_answer;
    int node_count, answered;
    struct node nodes[];
};

struct job {
    char id[32]; /* the plain number, also of an array task */
    int nodes;
};

static int find_job(const char *name, struct job *job, struct pm_error *error)
{
    char id[64], line[400] = "", more[400], state[32], nodes[16];
    struct pm_child squeue;

    snprintf(id, sizeof id, "%.*s", (int)strcspn(name, "."), name);
    const char *const words[] = {
        "squeue", "--noheader", "--states=all", "--format=%A %D %T", "--jobs", id, NULL};
    if (pm_child_start(&squeue, "squeue", words, true, error) < 0)
        return pm_fail(error, "--job needs Slurm: %s", error->text);

    bool found = fgets(line, sizeof line, squeue.output), several = false;
    while (fgets(more, sizeof more, squeue.output))
        several = true;
    line[strcspn(line, "\n")] = '\0';
    if (pm_child_finish(&squeue) != 0 || !found ||
        sscanf(line, "%31s %15s %31s", job->id, nodes, state) != 3)
        return pm_fail(error, "cannot find job %s%s%s", id, found ? ": " : "", line);
    if (several)
        return pm_fail(error, "job %s has several parts; name one, as squeue shows it", id);
    job->nodes = strtol(nodes, NULL, 10);
    if (strcmp(state, "RUNNING") != 0 || job->nodes < 1)
        return pm_fail(error, "job %s is not running, but %s%s", id, state,
                       strcmp(state, "PENDING") ? "; try popmeter report" : "");
    return 0;
}

/* Inside another allocation, srun and squeue would take its settings for options. */
static void forget_slurm_options(void)
{
    static const char *const kept[] = {"SLURM_CONF", "SLURM_JWT", "SLURM_CLUSTERS"};

    for (char **entry = environ; *entry;) {
        bool forget = !strncmp(*entry, "SLURM_", 6) || !strncmp(*entry, "SRUN_", 5) ||
                      !strncmp(*entry, "SQUEUE_", 7);
        char name[256];

        for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
            forget &= strncmp(*entry, kept[i], strlen(kept[i])) != 0;
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        if (forget && getenv(name) && unsetenv(name) == 0)
            entry = environ;
        else
            entry++;
    }
    setenv("POPMETER", "off", 1);
}

struct pm_remote *pm_remote_start(const struct pm_source_options *options, struct pm_error *error)
{
    char self[PATH_MAX], nodes[16], watched[128], interval[32], first[32];
    const char *step = strchr(options->job, '.');
    struct pm_remote *remote;
    struct job job = {0};

    forget_slurm_options();
    if (find_job(options->job, &job, error) < 0 || pm_install_path("popmeter-top", self, error) < 0)
        return NULL;
    if (!(remote = calloc(1, sizeof *remote + job.nodes * sizeof *remote->nodes))) {
        pm_fail(error, "out of memory");
        return NULL;
    }
    remote->node_count = job.nodes;
    snprintf(nodes, sizeof nodes, "%d", job.nodes);
    snprintf(watched, sizeof watched, "--job=%s%s", job.id, step ? step : "");
    snprintf(first, sizeof first, "--feed=%g", options->first_interval);
    snprintf(interval, sizeof interval, "--interval=%g", options->interval);

    const char *const words[] = {"srun",
                                 "--jobid",
                                 job.id,
                                 "--overlap",
                                 "--nodes",
                                 nodes,
                                 "--ntasks",
                                 nodes,
                                 "--ntasks-per-node=1",
                                 "--cpus-per-task=1",
                                 "--cpu-bind=none",
                                 "--mpi=none",
                                 "--chdir=/",
                                 "--quiet",
                                 "--job-name=popmeter-top",
                                 self,
                                 watched,
                                 first,
                                 interval,
                                 NULL};
    if (pm_child_start(&remote->srun, "srun", words, true, error) == 0)
        return remote;
    free(remote);
    return NULL;
}

void pm_remote_stop(struct pm_remote *remote)
{
    if (!remote)
        return;

    struct pollfd output = {pm_remote_descriptor(remote), POLLIN, 0};
    int ready;

    /* The tasks end with their input, which leaves a step that completed in the accounts. */
    pm_child_close_input(&remote->srun);
    while ((ready = poll(&output, 1, FAREWELL_MS)) > 0 &&
           read(output.fd, remote->unread, sizeof remote->unread) > 0)
        ;
    if (ready <= 0)
        kill(remote->srun.pid, SIGKILL);
    pm_child_finish(&remote->srun);
    for (int i = 0; i < remote->node_count; i++) {
        free(remote->nodes[i].text);
        json_decref(remote->nodes[i].parts);
    }
    free(remote);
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
        if (!*remote->complaint)
            snprintf(remote->complaint, sizeof remote->complaint, "%s", line);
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
        return remote->any_answer ? 0
                                  : pm_fail(error, "cannot reach the job's nodes: %s",
                                            *remote->complaint ? remote->complaint : "srun ended");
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
