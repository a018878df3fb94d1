/* The routes that give CSV. The list of jobs is streamed, so that its length costs no memory. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "reporter/base/json.h"
#include "reporter/portal/handlers.h"
#include "reporter/portal/store/ingest.h"
#include "reporter/portal/store/jobs.h"
#include "reporter/portal/store/overview.h"
#include "reporter/view/csv.h"

#define CSV_TYPE "text/csv; charset=utf-8"
/* Without it, Excel takes UTF-8 for the local code page. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { BATCH_ROWS = 1000, RANKING_ROWS = 20000, SEND_BYTES = 64 << 10 };

static const char job_columns[] =
    "cluster=job.cluster job=job.id restart=job.restart array_id=job.array_id "
    "array_task=job.array_task name=job.name user=job.user account=job.account "
    "partition=job.partition application status started_utc elapsed_s runs ranks nodes parallel "
    "load_balance communication core_hours core_hours_lost run_id efficiency analysed_share cores "
    "state gpus gpu_hours_used gpu_hours_lost";
static const char ranking_columns[] =
    "kind name jobs parallel core_hours core_hours_lost share_of_lost efficiency analysed_share "
    "gpu_hours_used gpu_hours_lost";

/* The start of the file with its headings, if `row` is NULL. */
static void write_row(FILE *out, const char *columns, const json_t *row)
{
    fputs(row ? "" : BYTE_ORDER_MARK, out);
    pm_csv_cells(out, columns, row);
    fputs("\r\n", out);
}

struct stream {
    struct pm_store *store;
    struct pm_filter filter; /* its strings are the request's, which lives until all is sent */
    struct pm_jobs_cursor cursor;
    bool more;
    char *text;
    size_t size, sent;
};

static void write_job(FILE *out, json_t *job)
{
    time_t started = pm_json_number_or(job, "started_unix_s", 0);
    struct tm date;
    char text[32];

    strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", gmtime_r(&started, &date));
    json_object_set_new(job, "started_utc", json_string(text));
    write_row(out, job_columns, job);
}

static int fetch_batch(struct stream *stream, struct pm_error *error)
{
    bool first = !stream->cursor.last.id;
    struct pm_db *db = pm_store_borrow(stream->store);
    json_t *list = pm_jobs_list(db, &stream->filter, &stream->cursor);
    json_t *jobs = json_object_get(list, "jobs");

    if (pm_store_give_back(stream->store, db, error) < 0 ||
        (!list && pm_fail(error, "out of memory"))) {
        json_decref(list);
        return -1;
    }
    free(stream->text);
    stream->text = NULL;
    stream->sent = 0;
    stream->more = pm_json_is_true(list, "more");

    FILE *out = open_memstream(&stream->text, &stream->size);
    if (out && first)
        write_row(out, job_columns, NULL);
    for (size_t i = 0; out && i < json_array_size(jobs); i++)
        write_job(out, json_array_get(jobs, i));
    json_decref(list);
    return out && fclose(out) == 0 ? 0 : pm_fail(error, "out of memory");
}

static ssize_t read_stream(void *context, uint64_t position, char *buffer, size_t room)
{
    struct stream *stream = context;
    struct pm_error error;

    (void)position;
    while (stream->sent == stream->size) {
        if (!stream->more)
            return MHD_CONTENT_READER_END_OF_STREAM;
        if (fetch_batch(stream, &error) < 0)
            return MHD_CONTENT_READER_END_WITH_ERROR;
    }

    size_t size = stream->size - stream->sent < room ? stream->size - stream->sent : room;
    memcpy(buffer, stream->text + stream->sent, size);
    stream->sent += size;
    return size;
}

static void close_stream(void *context)
{
    struct stream *stream = context;

    free(stream->text);
    free(stream);
}

struct pm_reply pm_export_jobs(struct pm_request *request)
{
    struct stream *stream = calloc(1, sizeof *stream);
    struct pm_reply reply = {MHD_HTTP_OK, NULL};
    struct pm_error error;

    if (!stream)
        return reply;
    *stream = (struct stream){.store = request->portal->store, .filter = request->filter};
    pm_ingest_merge_selected(stream->store, &stream->filter);
    stream->filter.offset = 0;
    stream->filter.limit = BATCH_ROWS;
    if (fetch_batch(stream, &error) < 0) {
        close_stream(stream);
        return pm_reply_error(MHD_HTTP_SERVICE_UNAVAILABLE, error.text);
    }
    reply.response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, SEND_BYTES, read_stream,
                                                       stream, close_stream);
    if (!reply.response)
        close_stream(stream);
    pm_reply_header(reply, "Content-Type", CSV_TYPE);
    pm_reply_header(reply, "Content-Disposition", "attachment; filename=\"popmeter-jobs.csv\"");
    return reply;
}

static void write_ranking(FILE *out, const json_t *rows, const char *kind)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_object_set_new(json_array_get(rows, i), "kind", json_string(kind));
        write_row(out, ranking_columns, json_array_get(rows, i));
    }
}

struct pm_reply pm_export_overview(struct pm_request *request)
{
    struct pm_error error;
    char *text = NULL;
    size_t size;

    request->filter.limit = RANKING_ROWS;
    json_t *overview = pm_store_read(request->portal->store, pm_overview, &request->filter, &error);
    if (!overview)
        return pm_reply_error(MHD_HTTP_SERVICE_UNAVAILABLE, error.text);

    FILE *out = open_memstream(&text, &size);
    if (out) {
        write_row(out, ranking_columns, NULL);
        write_ranking(out, json_object_get(overview, "users"), "user");
        write_ranking(out, json_object_get(overview, "accounts"), "account");
        write_ranking(out, json_object_get(overview, "applications"), "application");
        fclose(out);
    }
    json_decref(overview);

    struct pm_reply reply = pm_reply_text(MHD_HTTP_OK, CSV_TYPE, text);
    pm_reply_header(reply, "Content-Disposition", "attachment; filename=\"popmeter-overview.csv\"");
    return reply;
}
