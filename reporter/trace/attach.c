/* popmeter-trace --json prints the report's "trace" twice: after the replay, and again after the
 * conversion. So a time limit that ends the conversion does not cost the replay's results. */
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reporter/base/child.h"
#include "reporter/base/file.h"
#include "reporter/base/install.h"
#include "reporter/base/seconds.h"
#include "reporter/base/text.h"
#include "reporter/report/report.h"
#include "reporter/trace/trace.h"

/* What a job's end may write for viewers. A raw trace grows about thirtyfold in all formats. */
enum { ROOM_MIB = 256 };

static int start(struct pm_child *child, const char *dir, const char *run, struct pm_error *error)
{
    char program[PATH_MAX], room[32];
    const char *words[] = {program, "--json", room, "--run", run, "--", dir, NULL};

    snprintf(room, sizeof room, "--room=%d", ROOM_MIB << 20);
    if (pm_install_path("popmeter-trace", program, error) < 0)
        return -1;
    return pm_child_start_own(child, program, words, error);
}

/* Copies to the end of the input. False if the deadline came first. */
static bool copy_until(int from, FILE *to, double deadline)
{
    char bytes[4096];
    ssize_t count;

    while ((count = pm_read_until(from, bytes, sizeof bytes, deadline)) > 0)
        fwrite(bytes, 1, count, to);
    return count == 0;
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
    struct pm_child child;

    if (start(&child, dir, run, &error) < 0) {
        pm_warn("the trace in %s is not converted: %s", dir, error.text);
        return NULL;
    }
    FILE *output = open_memstream(&text, &size);
    bool ended =
        output && copy_until(fileno(child.output), output, pm_monotonic_seconds() + seconds);
    if (!ended)
        kill(child.pid, SIGKILL);
    /* Unless a signal has ended it, it has printed its own message for a failure. */
    if (pm_child_finish(&child) > 128 || !ended)
        pm_warn("the trace was not converted to its end; to finish, run: popmeter trace %s", dir);
    if (output)
        fclose(output);
    json_t *trace = last_line(text);
    char *command = pm_trace_command_for_omitted(trace);
    if (command)
        pm_warn("the trace needs more than %d MiB in all formats; for the rest, run: %s", ROOM_MIB,
                command);
    free(command);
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

static void put_shell_word(FILE *out, const char *word)
{
    bool is_plain = !strpbrk(word, " !\"#$&'()*;<>?[\\]^`{|}~");

    fputs(is_plain ? " " : " '", out);
    for (; *word; word++)
        fprintf(out, *word == '\'' ? "'\\%c'" : "%c", *word);
    fputs(is_plain ? "" : "'", out);
}

char *pm_trace_command_for_omitted(const json_t *trace)
{
    const json_t *omitted = pm_json_get(trace, "omitted");
    char *command = NULL;
    size_t size;
    FILE *out = json_array_size(omitted) ? open_memstream(&command, &size) : NULL;

    if (!out)
        return NULL;
    fputs("popmeter trace --format", out);
    for (size_t i = 0; i < json_array_size(omitted); i++)
        if (json_is_string(json_array_get(omitted, i)))
            fprintf(out, "%c%s", i ? ',' : ' ',
                    pm_text_fit(json_string_value(json_array_get(omitted, i)), 40).text);
    fputs(" --run", out);
    put_shell_word(out, pm_text_fit(pm_json_text_or(trace, "run", "NAME"), 64).text);
    put_shell_word(out, pm_text_fit(pm_json_text_or(trace, "directory", "DIR"), 1000).text);
    fclose(out);
    return command;
}
