#include "reporter/delivery/gather/publish.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "reporter/analysis/analysis.h"
#include "reporter/base/config.h"
#include "reporter/base/file.h"
#include "reporter/report/report.h"
#include "reporter/trace/trace.h"
#include "reporter/view/print.h"

struct pm_traced {
    struct pm_traced *next;
    struct pm_header header;
    char *text, *path;
};

char *pm_output_tagged(const char *path, const char *tag)
{
    const char *name = basename(path), *dot = strrchr(name, '.');
    int stem = (int)(dot && dot > name ? (size_t)(dot - path) : strlen(path));
    char *result;

    return asprintf(&result, "%.*s.%s%s", stem, path, tag, path + stem) < 0 ? NULL : result;
}

bool pm_output_is_stream(const char *path)
{
    struct stat file;

    return pm_file_is_descriptor(path) ||
           (stat(path, &file) == 0 && (S_ISCHR(file.st_mode) || S_ISFIFO(file.st_mode)));
}

void pm_output_write(const json_t *report, const char *path)
{
    char *text = pm_report_dump(report);
    struct pm_error error;

    if (text && pm_file_write_output(path, text, strlen(text), &error) < 0)
        pm_warn("%s", error.text);
    free(text);
}

/* `srun --pty` leaves its terminal in a mode where a newline does not return to the margin. */
static void print_on_raw_terminal(const json_t *report)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        return;
    pm_report_print_box(out, report);
    fclose(out);
    for (size_t i = 0; i < size; i++)
        fprintf(stderr, text[i] == '\n' ? "\r%c" : "%c", text[i]);
    free(text);
}

void pm_output_box(const json_t *report)
{
    static char buffer[1 << 16];
    struct termios terminal;

    /* In one piece, so that the ranks' own output does not land inside it. */
    setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
    if (tcgetattr(STDERR_FILENO, &terminal) == 0 && !(terminal.c_oflag & OPOST))
        print_on_raw_terminal(report);
    else
        pm_report_print_box(stderr, report);
    fflush(stderr);
    setvbuf(stderr, NULL, _IONBF, 0);
}

/* Numbers the files of runs that share a path, so that none overwrites another. A spawned world may
 * end before its parent, so it never takes the plain name. */
static char *unused_path(struct pm_publisher *publisher, const char *wanted, bool spawned)
{
    char tag[24];

    if (pm_output_is_stream(wanted))
        return strdup(wanted);
    if (!publisher->used)
        publisher->used = json_object();
    int highest = 1, had_first = false;
    json_unpack(json_object_get(publisher->used, wanted), "[ib]", &highest, &had_first);
    bool is_first = !had_first && !spawned;
    highest += !is_first;
    json_object_set_new_nocheck(publisher->used, wanted,
                                json_pack("[ib]", highest, had_first || is_first));
    snprintf(tag, sizeof tag, "%d", highest);
    return is_first ? strdup(wanted) : pm_output_tagged(wanted, tag);
}

static void show(const json_t *report, const char *path, uint32_t flags)
{
    if (path)
        pm_output_write(report, path);
    if (flags & PM_PRINT_BOX)
        pm_output_box(report);
}

static void keep_for_later(struct pm_publisher *publisher, const struct pm_message *message,
                           const char *path)
{
    struct pm_traced **last = &publisher->traced;

    while (*last)
        last = &(*last)->next;
    if ((*last = malloc(sizeof **last)))
        **last = (struct pm_traced){NULL, message->header, strdup(message->bodies[1]),
                                    path ? strdup(path) : NULL};
}

void pm_publish(struct pm_publisher *publisher, const struct pm_message *message, char **path)
{
    struct pm_error error;
    char *own_path = NULL;

    if (message->header.sizes[1] == 0) /* the node has shown it */
        return;
    json_t *report = pm_report_parse(message->bodies[1], message->header.sizes[1], &error);
    if (!report) {
        pm_warn("a node has sent something that is no report: %s", error.text);
        return;
    }
    path = path ? path : &own_path;
    if (publisher->is_popmeter_run && *message->bodies[0] && !*path)
        *path = unused_path(publisher, message->bodies[0], message->header.flags & PM_SPAWNED);
    if (publisher->is_popmeter_run && pm_json_text_is(report, "trace.status", "unconverted"))
        keep_for_later(publisher, message, *path);
    else
        show(report, *path, message->header.flags);
    free(own_path);
    json_decref(report);
}

static void convert_and_show(const struct pm_traced *traced)
{
    struct pm_error error;
    json_t *report = pm_report_parse(traced->text, strlen(traced->text), &error);
    char *folder = report ? strdup(pm_json_text_or(report, "trace.directory", "")) : NULL;

    if (folder) {
        struct pm_config *config =
            pm_config_load(NULL, &error); /* the node has warned of any mistake in it */
        pm_trace_attach(report, folder, traced->header.launch, INFINITY);
        pm_report_conclude(report, config);
        show(report, traced->path, traced->header.flags);
        pm_config_free(config);
    }
    free(folder);
    json_decref(report);
}

void pm_publisher_close(struct pm_publisher *publisher)
{
    for (struct pm_traced *traced = publisher->traced, *next; traced; traced = next) {
        next = traced->next;
        if (traced->text)
            convert_and_show(traced);
        free(traced->text);
        free(traced->path);
        free(traced);
    }
    json_decref(publisher->used);
}
