/* What the report page's timeline reads: JSON Lines, a heading and then chunks of integers.
 *
 *   {"row": R, "calls": [start, length, name, ...]}
 *   {"messages": [from row, to row, sent, flight, bytes, ...]}
 *
 * Times are nanoseconds. Within a chunk, each start or sending time is the difference to the last.
 * The heading's `names` has those of the calls and regions, and then one for each call site. Its
 * `has_end` says that the last line is {"end": true}, by which a reader knows a file that is cut.
 */
#include "reporter/symbols/namer.h"
#include "reporter/trace/event.h"
#include "reporter/trace/output.h"

enum {
    CHUNK = 1500,        /* integers; a multiple of 3 and of 5 */
    EVENTS_MAX = 4000000 /* that a browser is asked to hold */
};

struct chunk {
    int count;
    int64_t last_time;
    int64_t numbers[CHUNK];
};

struct writer {
    const struct pm_archive *archive;
    struct pm_output out;
    struct chunk *calls; /* by row */
    struct chunk messages;
    uint64_t events;
};

static json_t *heading(const struct pm_archive *archive)
{
    json_t *names = json_array(), *rows = json_array();
    struct pm_error reason;

    for (size_t i = 0; i < archive->names.count; i++) {
        const struct pm_name *name = &archive->names.at[i];
        json_array_append_new(names,
                              json_pack("{ss ss}", "name", name->text, "kind",
                                        name->region ? "region" : pm_call_kind_name(name->kind)));
    }
    struct pm_namer *namer = pm_namer_create();
    for (size_t i = 0; i < archive->sites.count; i++) {
        const struct pm_call_site *site = &archive->sites.at[i];
        json_t *name = json_copy(json_array_get(names, site->name));
        pm_namer_describe(namer, *site->module ? site->module : NULL, site->offset, name);
        json_array_append_new(names, pm_must(name));
    }
    pm_namer_destroy(namer);
    for (size_t i = 0; i < archive->rows.count; i++) {
        const struct pm_row *row = &archive->rows.at[i];
        json_array_append_new(
            rows, json_pack("{si si ss?}", "rank", row->header.rank, "thread", row->header.thread,
                            "host", row->path ? archive->nodes.at[row->node].host : NULL));
    }
    return json_pack("{si sb ss sI sb so so}", "version", 1, "has_end", true, "run_id",
                     archive->run_id, "duration_ns", (json_int_t)archive->duration, "truncated",
                     archive->events > EVENTS_MAX || pm_archive_is_truncated(archive, &reason),
                     "names", names, "rows", rows);
}

static void *open_writer(const struct pm_archive *archive)
{
    struct writer *w = PM_NEW(struct writer, 1);
    json_t *first_line = heading(archive);

    w->archive = archive;
    w->out = pm_output_open(pm_timeline_format.files[0]);
    w->calls = PM_NEW(struct chunk, archive->rows.count);
    pm_output_json(&w->out, first_line, "\n");
    json_decref(first_line);
    return w;
}

/* `row` is -1 for messages. */
static void flush(struct writer *w, struct chunk *chunk, int row)
{
    if (chunk->count == 0)
        return;
    json_t *numbers = json_array();
    for (int i = 0; i < chunk->count; i++)
        json_array_append_new(numbers, json_integer(chunk->numbers[i]));
    json_t *line = row < 0 ? json_pack("{so}", "messages", numbers)
                           : json_pack("{si so}", "row", row, "calls", numbers);
    pm_output_json(&w->out, line, "\n");
    json_decref(line);
    chunk->count = 0;
    chunk->last_time = 0;
}

static void write_event(void *writer, const struct pm_event *event)
{
    struct writer *w = writer;
    bool message = event->type == PM_EVENT_RECEIVE && event->sender >= 0;
    struct chunk *chunk = message ? &w->messages : &w->calls[event->row];

    if ((!message && event->type != PM_EVENT_LEAVE) || ++w->events > EVENTS_MAX)
        return;
    if (message) {
        chunk->numbers[chunk->count++] = event->sender;
        chunk->numbers[chunk->count++] = event->row;
    }
    chunk->numbers[chunk->count++] = event->since - chunk->last_time;
    chunk->numbers[chunk->count++] = event->time - event->since;
    chunk->numbers[chunk->count++] = message ? (int64_t)event->bytes
                                     : event->site
                                         ? (int64_t)w->archive->names.count + event->site - 1
                                         : event->name;
    chunk->last_time = event->since;
    if (chunk->count == CHUNK)
        flush(w, chunk, message ? -1 : event->row);
}

static int close_writer(void *writer, struct pm_error *error)
{
    struct writer *w = writer;

    for (int row = 0; row < (int)w->archive->rows.count; row++)
        flush(w, &w->calls[row], row);
    flush(w, &w->messages, -1);
    json_t *end = json_pack("{sb}", "end", true);
    pm_output_json(&w->out, end, "\n");
    json_decref(end);
    int status = pm_output_close(&w->out, error);
    free(w->calls);
    free(w);
    return status;
}

static uint64_t disk_bytes(const struct pm_archive *archive)
{
    enum { EVENT_BYTES = 20 };

    return EVENT_BYTES * (archive->events < EVENTS_MAX ? archive->events : EVENTS_MAX);
}

const struct pm_format pm_timeline_format = {"timeline",  {"timeline.jsonl"}, disk_bytes,
                                             open_writer, write_event,        close_writer};
