#include "reporter/top/source.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "reporter/base/json.h"
#include "reporter/base/seconds.h"
#include "reporter/top/gpus.h"
#include "reporter/top/remote.h"
#include "reporter/top/sampler.h"
#include "reporter/top/snapshot.h"

/* How late a node's answer may be. The first is longer, since srun has to start. */
static const double FIRST_TIMEOUT_S = 30, TIMEOUT_S = 3;

struct pm_source {
    struct pm_sampler *sampler; /* one of these two */
    struct pm_remote *remote;
    struct pm_source_options options;
    double due;
};

/* The first sample only starts the first interval, which an idle node need not wait for. */
static int start_sampling(struct pm_source *source, const struct pm_source_options *options,
                          struct pm_error *error)
{
    if (!(source->sampler =
              pm_sampler_create(options->page_dir, options->job, options->components)))
        return pm_fail(error, "out of memory");

    json_t *parts = pm_sampler_take(source->sampler);
    source->due = pm_monotonic_seconds() + (json_array_size(parts) ? options->first_interval : 0);
    json_decref(parts);
    return 0;
}

static json_t *take_sample(struct pm_source *source)
{
    source->due = pm_monotonic_seconds() + source->options.interval;
    json_t *parts = pm_sampler_take(source->sampler);
    pm_gpus_add_part(parts, &source->options);
    return parts;
}

struct pm_source *pm_source_create(const struct pm_source_options *options, struct pm_error *error)
{
    struct pm_source *source = calloc(1, sizeof *source);

    if (!source) {
        pm_fail(error, "out of memory");
        return NULL;
    }
    source->options = *options;
    source->due = pm_monotonic_seconds() + options->first_interval + FIRST_TIMEOUT_S;
    if (options->job ? (source->remote = pm_remote_start(options, error)) != NULL
                     : start_sampling(source, options, error) == 0)
        return source;
    free(source);
    return NULL;
}

void pm_source_destroy(struct pm_source *source)
{
    if (source) {
        pm_sampler_destroy(source->sampler);
        pm_remote_stop(source->remote);
    }
    free(source);
}

static json_t *take_snapshot(struct pm_source *source)
{
    int silent = 0;
    json_t *parts = source->remote ? pm_remote_take(source->remote, &silent) : take_sample(source);
    json_t *snapshot = pm_snapshot_create(parts);

    if (source->remote) {
        source->due = pm_monotonic_seconds() + source->options.interval + TIMEOUT_S;
        pm_json_set(snapshot, "silent_nodes", json_integer(silent));
    }
    json_decref(parts);
    return snapshot;
}

enum pm_source_event pm_source_wait(struct pm_source *source, const int descriptors[2],
                                    json_t **snapshot, struct pm_error *error)
{
    struct pollfd watched[] = {
        {descriptors[0], POLLIN, 0},
        {descriptors[1], POLLIN, 0},
        {source->remote ? pm_remote_descriptor(source->remote) : -1, POLLIN, 0}};

    do {
        if (poll(watched, 3, pm_milliseconds_until(source->due)) < 0 && errno != EINTR)
            return pm_fail(error, "cannot wait: %m");
        if (watched[0].revents || watched[1].revents)
            return PM_SOURCE_READABLE;

        int status = watched[2].revents ? pm_remote_read(source->remote, error) : 1;
        if (status <= 0)
            return status < 0 ? PM_SOURCE_FAILED : PM_SOURCE_ENDED;
    } while (pm_monotonic_seconds() < source->due &&
             !(source->remote && pm_remote_all_answered(source->remote)));
    *snapshot = take_snapshot(source);
    return PM_SOURCE_SNAPSHOT;
}

int pm_source_feed(const struct pm_source_options *options, struct pm_error *error)
{
    struct pm_source source = {.options = *options};
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    int status = start_sampling(&source, options, error);

    /* Nothing is written to stdin, so it becomes readable only when the viewer has gone. */
    while (status == 0 && poll(&input, 1, pm_milliseconds_until(source.due)) <= 0) {
        json_t *parts = take_sample(&source);

        status = pm_remote_send(stdout, parts, error);
        json_decref(parts);
    }
    pm_sampler_destroy(source.sampler);
    return status;
}
