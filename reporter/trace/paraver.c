/* Paraver's three files. A state or message stands in the .prv at its start, but is known only at
 * its end, so the lines go through a sorter. Objects count from 1, and a thread is its own CPU. */
#include <inttypes.h>
#include <time.h>

#include "reporter/trace/event.h"
#include "reporter/trace/extrae.h"
#include "reporter/trace/output.h"
#include "reporter/trace/sorter.h"

enum line_type { STATE = 1, EVENT = 2, MESSAGE = 3 };

struct line {
    int32_t type, row;
    int64_t time;
    int64_t a, b; /* a state's end and number; an event's type and value; posted and received */
    uint64_t bytes;
    int32_t receiver, tag;
};

struct thread {
    int cpu;
    int64_t since; /* its present state's start */
};

struct writer {
    const struct pm_archive *archive;
    struct pm_output out;
    struct pm_sorter *sorter;
    struct pm_paraver_code *codes; /* by name */
    struct thread *threads;        /* by row */
    int *node_cpus;
};

static void *open_writer(const struct pm_archive *archive)
{
    struct writer *w = PM_NEW(struct writer, 1);
    int *taken = PM_NEW(int, archive->nodes.count);

    w->archive = archive;
    w->sorter = pm_sorter_create(sizeof(struct line));
    w->codes = PM_NEW(struct pm_paraver_code, archive->names.count);
    for (size_t i = 0; i < archive->names.count; i++)
        w->codes[i] = pm_paraver_code(&archive->names.at[i], (int)i);

    w->threads = PM_NEW(struct thread, archive->rows.count);
    w->node_cpus = PM_NEW(int, archive->nodes.count);
    for (size_t i = 0; i < archive->rows.count; i++)
        w->node_cpus[archive->rows.at[i].node]++;
    for (size_t n = 1; n < archive->nodes.count; n++)
        taken[n] = taken[n - 1] + w->node_cpus[n - 1];
    for (size_t i = 0; i < archive->rows.count; i++)
        w->threads[i].cpu = ++taken[archive->rows.at[i].node];
    free(taken);
    return w;
}

/* Of one time, states come first, then events, then messages. */
static void add(struct writer *w, struct line line)
{
    pm_sorter_add(w->sorter, line.time * 4 + line.type, &line);
}

static void end_state(struct writer *w, int row, int64_t time, int state)
{
    int64_t since = w->threads[row].since;

    if (time > since)
        add(w, (struct line){STATE, row, since, .a = time, .b = state});
    w->threads[row].since = time;
}

static void add_event(struct writer *w, int row, int64_t time, int type, int64_t value)
{
    add(w, (struct line){EVENT, row, time, .a = type, .b = value});
}

static void add_collective(struct writer *w, const struct pm_event *event)
{
    add_event(w, event->row, event->time, PM_PRV_SEND_SIZE, (int64_t)event->bytes);
    add_event(w, event->row, event->time, PM_PRV_COMMUNICATOR, event->comm + 1);
    if (event->peer == w->archive->rows.at[event->row].header.rank)
        add_event(w, event->row, event->time, PM_PRV_IS_ROOT, 1);
}

static void write_event(void *writer, const struct pm_event *event)
{
    struct writer *w = writer;
    struct pm_paraver_code code = w->codes[event->name];
    bool call = code.type != PM_PRV_USER_FUNCTION;
    int row = event->row;

    switch (event->type) {
    case PM_EVENT_START:
        end_state(w, row, event->time, PM_STATE_NOT_CREATED);
        add_event(w, row, event->time, PM_PRV_APPLICATION, 1);
        break;
    case PM_EVENT_END:
        end_state(w, row, event->time, PM_STATE_RUNNING);
        add_event(w, row, event->time, PM_PRV_APPLICATION, 0);
        if (event->cut)
            end_state(w, row, w->archive->duration, PM_STATE_NOT_TRACING);
        break;
    case PM_EVENT_ENTER:
        if (call)
            end_state(w, row, event->time, PM_STATE_RUNNING);
        add_event(w, row, event->time, code.type, code.value);
        break;
    case PM_EVENT_LEAVE:
        if (call)
            end_state(w, row, event->time, code.state);
        add_event(w, row, event->time, code.type, event->peer);
        break;
    case PM_EVENT_JOIN:
        if (event->operation < PM_OP_CREATE)
            add_collective(w, event);
        break;
    case PM_EVENT_RECEIVE:
        if (event->sender >= 0)
            add(w, (struct line){MESSAGE, event->sender, event->since, event->posted, event->time,
                                 event->bytes, row, event->tag});
        break;
    default:
        break;
    }
}

static char *put(char *to, uint64_t number)
{
    *to = ':';
    return pm_put_number(to + 1, number);
}

/* cpu:application:task:thread:time */
static char *put_place(char *to, const struct writer *w, int row, int64_t time)
{
    const struct pm_trace_header *header = &w->archive->rows.at[row].header;

    to = put(put(to, w->threads[row].cpu), 1);
    return put(put(put(to, header->rank + 1), header->thread + 1), time);
}

/* printf would take most of the whole conversion's time here. */
static void print_line(void *writer, const void *record)
{
    struct writer *w = writer;
    const struct line *line = record;
    char text[400] = {(char)('0' + line->type)};
    char *to = put_place(text + 1, w, line->row, line->time);

    if (line->type == MESSAGE) {
        to = put(put_place(put(to, line->time), w, line->receiver, line->a), line->b);
        to = put(put(to, line->bytes), (uint32_t)line->tag);
    } else {
        to = put(put(to, line->a), line->b);
    }
    *to++ = '\n';
    pm_output_bytes(&w->out, text, to - text);
}

static void print_header(struct writer *w)
{
    const struct pm_archive *archive = w->archive;
    time_t started = archive->start_ns / 1000000000;
    struct tm parts;
    char date[32];
    int comms = 0;

    strftime(date, sizeof date, "%d/%m/%Y at %H:%M", localtime_r(&started, &parts));
    pm_output_print(&w->out, "#Paraver (%s):%" PRId64 "_ns:%zu", date, archive->duration,
                    archive->nodes.count);
    for (size_t n = 0; n < archive->nodes.count; n++)
        pm_output_print(&w->out, "%c%d", n ? ',' : '(', w->node_cpus[n]);
    pm_output_print(&w->out, "):1:%d", archive->ranks);
    for (int rank = 0; rank < archive->ranks; rank++) {
        const int *rows = &archive->first_rows[rank];
        pm_output_print(&w->out, "%c%d:%d", rank ? ',' : '(', rows[1] - rows[0],
                        archive->rows.at[rows[0]].node + 1);
    }
    for (size_t i = 0; i < archive->comms.count; i++)
        comms += archive->comms.at[i].groups[1] < 0;
    pm_output_print(&w->out, "),%d\n", comms);
    for (size_t i = 0; i < archive->comms.count; i++) {
        const struct pm_group *group = &archive->groups.at[archive->comms.at[i].groups[0]];
        if (archive->comms.at[i].groups[1] >= 0)
            continue;
        pm_output_print(&w->out, "c:1:%zu:%d", i + 1, group->size);
        for (int k = 0; k < group->size; k++)
            pm_output_print(&w->out, ":%d", group->ranks[k] + 1);
        pm_output_text(&w->out, "\n");
    }
}

static void print_values(const struct writer *w, struct pm_output *out, int type, const char *label)
{
    pm_output_print(out, "\n\nEVENT_TYPE\n9    %d    %s\nVALUES\n0    %s\n", type, label,
                    type == PM_PRV_USER_FUNCTION ? "End" : "Outside MPI");
    for (size_t i = 1; i < w->archive->names.count; i++) {
        bool listed = w->codes[i].type != type;
        for (size_t k = 1; k < i && !listed; k++)
            listed = w->codes[k].type == type && w->codes[k].value == w->codes[i].value;
        if (!listed)
            pm_output_print(out, "%d    %s\n", w->codes[i].value, w->archive->names.at[i].text);
    }
}

static int write_labels(const struct writer *w, struct pm_error *error)
{
    struct pm_output out = pm_output_open(pm_paraver_format.files[1]);

    pm_output_text(&out, "DEFAULT_OPTIONS\n\nLEVEL               THREAD\n"
                         "UNITS               NANOSEC\n\n\n"
                         "DEFAULT_SEMANTIC\n\nTHREAD_FUNC          State As Is\n\n\nSTATES\n");
    for (int i = 0; i < PM_STATES; i++)
        pm_output_print(&out, "%d    %s\n", i, pm_paraver_states[i].label);
    pm_output_text(&out, "\n\nSTATES_COLOR\n");
    for (int i = 0; i < PM_STATES; i++)
        pm_output_print(&out, "%d    {%d,%d,%d}\n", i, pm_paraver_states[i].red,
                        pm_paraver_states[i].green, pm_paraver_states[i].blue);
    print_values(w, &out, PM_PRV_POINT_TO_POINT, "MPI Point-to-point");
    print_values(w, &out, PM_PRV_COLLECTIVE, "MPI Collective Comm");
    print_values(w, &out, PM_PRV_OTHER, "MPI Other");
    print_values(w, &out, PM_PRV_ONE_SIDED, "MPI One-sided");
    print_values(w, &out, PM_PRV_IO, "MPI I/O");
    print_values(w, &out, PM_PRV_USER_FUNCTION, "User function");
    pm_output_print(&out,
                    "\n\nEVENT_TYPE\n1    %d    Send Size in MPI Global OP\n"
                    "1    %d    Root in MPI Global OP\n1    %d    Communicator in MPI Global OP\n"
                    "\n\nEVENT_TYPE\n6    %d    Application\nVALUES\n0    End\n1    Begin\n",
                    PM_PRV_SEND_SIZE, PM_PRV_IS_ROOT, PM_PRV_COMMUNICATOR, PM_PRV_APPLICATION);
    return pm_output_close(&out, error);
}

static int write_rows(const struct writer *w, struct pm_error *error)
{
    const struct pm_archive *archive = w->archive;
    struct pm_output out = pm_output_open(pm_paraver_format.files[2]);

    pm_output_print(&out, "LEVEL CPU SIZE %zu\n", archive->rows.count);
    for (size_t n = 0; n < archive->nodes.count; n++)
        for (int cpu = 1; cpu <= w->node_cpus[n]; cpu++)
            pm_output_print(&out, "%d.%s\n", cpu, archive->nodes.at[n].host);
    pm_output_print(&out, "\nLEVEL NODE SIZE %zu\n", archive->nodes.count);
    for (size_t n = 0; n < archive->nodes.count; n++)
        pm_output_print(&out, "%s\n", archive->nodes.at[n].host);
    pm_output_print(&out, "\nLEVEL THREAD SIZE %zu\n", archive->rows.count);
    for (size_t i = 0; i < archive->rows.count; i++)
        pm_output_print(&out, "rank %d thread %d\n", archive->rows.at[i].header.rank,
                        archive->rows.at[i].header.thread);
    return pm_output_close(&out, error);
}

static int close_writer(void *writer, struct pm_error *error)
{
    struct writer *w = writer;
    int status = 0;

    w->out = pm_output_open(pm_paraver_format.files[0]);
    print_header(w);
    if (pm_sorter_drain(w->sorter, "writing Paraver", print_line, w) < 0)
        status = pm_fail(error, "cannot sort %s: %m", w->out.name);
    if (pm_output_close(&w->out, error) < 0 || write_labels(w, error) < 0 ||
        write_rows(w, error) < 0)
        status = -1;
    free(w->codes);
    free(w->threads);
    free(w->node_cpus);
    free(w);
    return status;
}

static uint64_t disk_bytes(const struct pm_archive *archive)
{
    enum { LINES_PER_RECORD = 2, LINE_BYTES = 40 };
    uint64_t lines = LINES_PER_RECORD * archive->records;

    return pm_sorter_disk_bytes(sizeof(struct line), lines) + LINE_BYTES * lines;
}

const struct pm_format pm_paraver_format = {"paraver",   {"trace.prv", "trace.pcf", "trace.row"},
                                            disk_bytes,  open_writer,
                                            write_event, close_writer};
