/* The Trace Event Format that Perfetto and chrome://tracing read: a process for each rank, a
 * complete event for each call and region, and a flow for each message. Times are microseconds. */
#include "reporter/trace/event.h"
#include "reporter/trace/output.h"

/* An event that is written many times. Changing its members in place spares the allocations. */
struct form {
    json_t *event, *pid, *tid, *time;
    json_t *extra; /* a slice's duration, or a flow's id */
};

struct writer {
    const struct pm_archive *archive;
    struct pm_output out;
    struct form *slices; /* by name */
    struct form flow_start, flow_end;
    json_int_t flows;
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

static struct form make_form(json_t *event, const char *key, json_t *extra)
{
    struct form form = {pm_must(event), json_integer(0), json_integer(0), json_real(0), extra};

    json_object_set_new(event, "pid", form.pid);
    json_object_set_new(event, "tid", form.tid);
    json_object_set_new(event, "ts", form.time);
    json_object_set_new(event, key, extra);
    return form;
}

static void fill_in(struct writer *w, const struct form *form, int row, int64_t time)
{
    json_integer_set(form->pid, pid_of(w, row));
    json_integer_set(form->tid, tid_of(w, row));
    json_real_set(form->time, (double)time / 1e3);
    pm_output_json(&w->out, form->event, ",\n");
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
    w->slices = PM_NEW(struct form, archive->names.count);
    for (size_t i = 0; i < archive->names.count; i++) {
        const struct pm_name *name = &archive->names.at[i];
        json_t *event =
            json_pack("{ss ss ss}", "name", name->text, "cat",
                      name->region ? "region" : pm_call_kind_name(name->kind), "ph", "X");
        w->slices[i] = make_form(event, "dur", json_real(0));
    }
    w->flow_start =
        make_form(json_pack("{ss ss ss}", "name", "message", "cat", "message", "ph", "s"), "id",
                  json_integer(0));
    w->flow_end = make_form(
        json_pack("{ss ss ss ss}", "name", "message", "cat", "message", "ph", "f", "bp", "e"), "id",
        json_integer(0));
    pm_output_text(&w->out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
    return w;
}

static void write_event(void *writer, const struct pm_event *event)
{
    struct writer *w = writer;

    if (event->type == PM_EVENT_LEAVE) {
        json_real_set(w->slices[event->name].extra, (double)(event->time - event->since) / 1e3);
        fill_in(w, &w->slices[event->name], event->row, event->since);
    } else if (event->type == PM_EVENT_RECEIVE && event->sender >= 0) {
        /* A flow binds to the slices around its ends, so they lie just inside the two calls. */
        int64_t inside = event->time - event->since > 2;
        json_integer_set(w->flow_start.extra, ++w->flows);
        json_integer_set(w->flow_end.extra, w->flows);
        fill_in(w, &w->flow_start, event->sender, event->since + inside);
        fill_in(w, &w->flow_end, event->row, event->time - inside);
    } else if (event->type == PM_EVENT_END && event->cut) {
        struct form mark = make_form(json_pack("{ss ss}", "name", "trace ends early", "ph", "i"),
                                     "s", json_string("t"));
        fill_in(w, &mark, event->row, event->time);
        json_decref(mark.event);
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
        json_decref(w->slices[i].event);
    json_decref(w->flow_start.event);
    json_decref(w->flow_end.event);
    free(w->slices);
    free(w);
    return status;
}

const struct pm_format pm_perfetto_format = {
    "perfetto", {"trace.json"}, open_writer, write_event, close_writer};
