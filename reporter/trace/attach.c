/* popmeter-trace --json prints the report's "trace" twice: after the replay, and again after the
 * conversion. So a time limit that ends the conversion does not cost the replay's results. */
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/model/clock.h"
#include "reporter/report/report.h"
#include "reporter/trace/trace.h"
#include "reporter/util/file.h"
#include "reporter/util/install.h"

/* Returns the descriptor of its output. */
static int start(const char *dir, const char *run, pid_t *child, struct pm_error *error)
{
    char program[PATH_MAX];
    char *argv[] = {program, "--json", "--run", (char *)run, "--", (char *)dir, NULL};
    posix_spawn_file_actions_t actions;
    int ends[2];

    if (pm_install_path("popmeter-trace", program, error) < 0)
        return -1;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return pm_fail(error, "%m");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    int failure = posix_spawn(child, program, &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (!failure)
        return ends[0];
    close(ends[0]);
    return pm_fail(error, "%s: %s", program, strerror(failure));
}

/* False if the time ran out. */
static bool copy_until(int from, FILE *to, double seconds)
{
    int64_t started = pm_clock_ns(CLOCK_MONOTONIC);
    char bytes[4096];

    while ((double)(pm_clock_ns(CLOCK_MONOTONIC) - started) * 1e-9 < seconds) {
        if (poll(&(struct pollfd){from, POLLIN, 0}, 1, 100) <= 0)
            continue;
        ssize_t count = read(from, bytes, sizeof bytes);
        if (count <= 0)
            return true;
        fwrite(bytes, 1, count, to);
    }
    return false;
}

static json_t *last_line(char *text)
{
    json_t *last = NULL;

    for (char *line; (line = strsep(&text, "\n"));) {
        json_t *value = json_loads(line, 0, NULL);
        if (value) {
            json_decref(last);
            last = value;
        }
    }
    return last;
}

static json_t *convert(const char *dir, const char *run, double seconds)
{
    struct pm_error error;
    char *text = NULL;
    size_t size;
    pid_t child = -1;
    int status = 0, fd = start(dir, run, &child, &error);

    if (fd < 0) {
        pm_warn("the trace in %s is not converted: %s", dir, error.text);
        return NULL;
    }
    FILE *output = open_memstream(&text, &size);
    bool ended = output && copy_until(fd, output, seconds);
    if (!ended)
        kill(child, SIGKILL);
    close(fd);
    waitpid(child, &status, 0);
    /* Of any other failure it has told itself. */
    if (!ended || WIFSIGNALED(status))
        pm_warn("the trace was not converted to its end; to finish, run: popmeter trace %s", dir);
    if (output)
        fclose(output);
    json_t *trace = last_line(text);
    free(text);
    return trace;
}

void pm_trace_set(json_t *report, json_t *trace)
{
    json_t *global = pm_report_global(report);
    double ideal = pm_json_number(trace, "replay.ideal_s");

    json_object_set(report, "trace", trace);
    if (!isnan(ideal) && pm_json_text_is(report, "status", "complete")) {
        /* The ranks' real starts differ a little, and in the replay they do not. */
        ideal = fmin(fmax(ideal, pm_json_number(global, "useful_s.max")),
                     pm_json_number(global, "elapsed_s"));
        json_object_set_new(global, "ideal_s", pm_json_real(ideal));
        json_object_set_new(report, "split",
                            json_pack("{ss sb}", "method", "replay", "exact",
                                      pm_json_is_true(trace, "replay.exact")));
        pm_report_set_efficiency(global);
    }
    json_decref(trace);
}

void pm_trace_attach(json_t *report, const char *dir, uint64_t launch, double seconds)
{
    const char *id = pm_json_text_or(report, "run_id", "");
    char run[17], path[PATH_MAX];
    struct pm_error ignored;
    json_t *trace = NULL;

    snprintf(run, sizeof run, "%016" PRIx64, launch);
    snprintf(path, sizeof path, "%s/raw/%s", dir, run);
    if (access(path, F_OK) < 0) /* the job has warned of the cause */
        return;
    snprintf(path, sizeof path, "%s/raw/%s/" PM_TRACE_RUN_ID_FILE, dir, run);
    if (strcmp(id, run) != 0)
        pm_file_replace(path, id, strlen(id), 0666, &ignored);
    if (seconds > 0)
        trace = convert(dir, run, seconds);
    if (!trace)
        trace = json_pack("{ss ss ss}", "directory", dir, "run", run, "status", "unconverted");
    if (trace)
        pm_trace_set(report, trace);
}
