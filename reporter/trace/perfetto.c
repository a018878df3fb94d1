/* The Trace Event Format that Perfetto and chrome://tracing read: a process for each rank, a
 * complete event for each call and region, and a flow for each message. Times are microseconds. */
#include "reporter/trace/event.h"
#include "reporter/trace/output.h"

/* Jansson writes the texts of each kind of event once. Only numbers are added for each event, since
 * its printing of reals would be three quarters of the whole conversion. */
struct writer {
    const struct pm_archive *archive;
    struct pm_output out;
    char **slices; /* by name */
    char *flow_start, *flow_end, *cut;
    uint64_t flows;
};

/* Perfetto takes 0 for the kernel's idle task, and a tid to be unique across processes. */
static int pid_of(const struct writer *w, int row)
{
    return w->archive->rows.at[row].header.rank + 1;
}

static int tid_of(const struct writer *w, int row)
{
    return w->archive->rows.at[row].header.thread ? w->archive->ranks + row : pid_of(w, row);
}

/* The members of `event`, which it takes over, without braces. */
static char *members(json_t *event)
{
    char *text = pm_must(json_dumps(event, JSON_COMPACT | JSON_EMBED));

    json_decref(event);
    return text;
}

static char *put_microseconds(char *to, int64_t ns)
{
    uint64_t size = ns > 0 ? ns : 0;

    to = pm_put_number(to, size / 1000);
    char *end = pm_put_number(to, 1000 + size % 1000);
    *to = '.';
    return end;
}

/* `duration` is negative and `id` is 0 where the event has none. */
static void add(struct writer *w, const char *fixed, int row, int64_t time, int64_t duration,
                uint64_t id)
{
    char text[200];
    char *to = pm_put_number(stpcpy(text, "{\"pid\":"), pid_of(w, row));

    to = pm_put_number(stpcpy(to, ",\"tid\":"), tid_of(w, row));
    to = put_microseconds(stpcpy(to, ",\"ts\":"), time);
    if (duration >= 0)
        to = put_microseconds(stpcpy(to, ",\"dur\":"), duration);
    if (id)
        to = pm_put_number(stpcpy(to, ",\"id\":"), id);
    *to++ = ',';
    pm_output_bytes(&w->out, text, to - text);
    pm_output_text(&w->out, fixed);
    pm_output_text(&w->out, "},\n");
}

static void describe(struct writer *w, int row, const char *what, json_t *args, const char *after)
{
    json_t *event = json_pack("{ss ss si si so}", "name", what, "ph", "M", "pid", pid_of(w, row),
                              "tid", tid_of(w, row), "args", args);

    pm_output_json(&w->out, event, after);
    json_decref(event);
}

static void *open_writer(const struct pm_archive *archive)
{
    struct writer *w = PM_NEW(struct writer, 1);

    w->archive = archive;
    w->out = pm_output_open(pm_perfetto_format.files[0]);
    w->slices = PM_NEW(char *, archive->names.count);
    for (size_t i = 0; i < archive->names.count; i++) {
        const struct pm_name *name = &archive->names.at[i];
        json_t *event =
            json_pack("{ss ss ss}", "name", name->text, "cat",
                      name->region ? "region" : pm_call_kind_name(name->kind), "ph", "X");
        w->slices[i] = members(event);
    }
    w->flow_start =
        members(json_pack("{ss ss ss}", "name", "message", "cat", "message", "ph", "s"));
    w->flow_end = members(
        json_pack("{ss ss ss ss}", "name", "message", "cat", "message", "ph", "f", "bp", "e"));
    w->cut = members(json_pack("{ss ss ss}", "name", "trace ends early", "ph", "i", "s", "t"));
    pm_output_text(&w->out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
    return w;
}

static void write_event(void *writer, const struct pm_event *event)
{
    struct writer *w = writer;

    if (event->type == PM_EVENT_LEAVE) {
        add(w, w->slices[event->name], event->row, event->since, event->time - event->since, 0);
    } else if (event->type == PM_EVENT_RECEIVE && event->sender >= 0) {
        /* A flow binds to the slices around its ends, so they lie just inside the two calls. */
        int64_t inside = event->time - event->since > 2;
        w->flows++;
        add(w, w->flow_start, event->sender, event->since + inside, -1, w->flows);
        add(w, w->flow_end, event->row, event->time - inside, -1, w->flows);
    } else if (event->type == PM_EVENT_END && event->cut) {
        add(w, w->cut, event->row, event->time, -1, 0);
    }
}

static int close_writer(void *writer, struct pm_error *error)
{
    struct writer *w = writer;
    const struct pm_archive *archive = w->archive;

    for (int i = 0; i < (int)archive->rows.count; i++) {
        const struct pm_row *row = &archive->rows.at[i];
        if (row->header.thread == 0) {
            json_t *name = json_sprintf("rank %d on %s", row->header.rank,
                                        row->path ? archive->nodes.at[row->node].host : "?");
            describe(w, i, "process_name", json_pack("{so}", "name", name), ",\n");
            describe(w, i, "process_sort_index", json_pack("{si}", "sort_index", row->header.rank),
                     ",\n");
        }
        describe(w, i, "thread_name",
                 json_pack("{so}", "name", json_sprintf("thread %d", row->header.thread)),
                 i + 1 < (int)archive->rows.count ? ",\n" : "\n]}\n");
    }
    int status = pm_output_close(&w->out, error);
    for (size_t i = 0; i < archive->names.count; i++)
        free(w->slices[i]);
    free(w->flow_start);
    free(w->flow_end);
    free(w->cut);
    free(w->slices);
    free(w);
    return status;
}

static uint64_t disk_bytes(const struct pm_archive *archive)
{
    enum { EVENT_BYTES = 150 }; /* a call takes about 100, and a message 200 */

    return EVENT_BYTES * archive->events;
}

const struct pm_format pm_perfetto_format = {"perfetto",  {"trace.json"}, disk_bytes,
                                             open_writer, write_event,    close_writer};
