#include "reporter/trace/archive.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reporter/trace/trace.h"

enum { RANKS_MAX = 1 << 22 };

char *pm_clean_text(const char *text)
{
    char *copy = pm_must(strdup(text));
    json_t *valid = json_string(text);

    for (unsigned char *c = (unsigned char *)copy; *c; c++)
        if (*c < ' ' || *c == 0x7f || (*c > 0x7f && !valid))
            *c = '?';
    json_decref(valid);
    return copy;
}

static int is_run(const struct dirent *entry)
{
    return strlen(entry->d_name) == 16 && strspn(entry->d_name, "0123456789abcdef") == 16;
}

static int is_stream(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return name[0] != '.' && strspn(name, "0123456789.") == strlen(name);
}

/* 1 if it is a header, 0 if the file is too short for one, as on a full disk, and -1 otherwise. */
static int read_header(const char *path, struct pm_trace_header *header, struct pm_error *error)
{
    FILE *file = fopen(path, "re");

    if (!file)
        return pm_fail(error, "%s: %m", path);
    size_t count = fread(header, sizeof *header, 1, file);
    fclose(file);
    if (count != 1)
        return 0;
    if (memcmp(header->magic, PM_TRACE_MAGIC, sizeof header->magic) != 0)
        return pm_fail(error, "%s is not a raw trace of popmeter", path);
    if (header->version != PM_TRACE_VERSION)
        return pm_fail(error, "%s was written by a later popmeter, or on another kind of machine",
                       path);
    header->host[sizeof header->host - 1] = header->run_dir[sizeof header->run_dir - 1] = '\0';
    if (header->rank < 0 || header->rank >= header->ranks || header->ranks > RANKS_MAX ||
        header->thread < 0 || header->thread >= PM_TRACE_THREADS || header->first.ns < 0 ||
        header->last.ns < header->first.ns || header->last.ns > INT64_MAX / 2 ||
        !(header->ns_per_tick > 1e-3 && header->ns_per_tick < 1e6))
        return pm_fail(error, "%s has a damaged header", path);
    return 1;
}

/* Finds the latest run by the start time in its headers, since copying changes files' times. */
static int find_latest(const char *raw, char run[NAME_MAX + 1], struct pm_error *error)
{
    struct dirent **entries;
    int count = scandir(raw, &entries, is_run, alphasort);
    int64_t latest = -1;

    if (count < 0)
        return pm_fail(error, "no trace in %s: %m", raw);
    for (int i = 0; i < count; i++) {
        struct pm_trace_header header = {0};
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s/0.0", raw, entries[i]->d_name);
        int64_t started = read_header(path, &header, error) > 0 ? header.first.ns : 0;
        if (started > latest) {
            latest = started;
            snprintf(run, NAME_MAX + 1, "%s", entries[i]->d_name);
        }
        free(entries[i]);
    }
    free(entries);
    return count ? 0 : pm_fail(error, "no trace in %s", raw);
}

static bool died_here(const struct pm_trace_header *header)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof host - 1);
    return header->ending == PM_ENDING_OPEN && strcmp(host, header->host) == 0 && header->pid > 0 &&
           kill(header->pid, 0) < 0 && errno == ESRCH;
}

static int add_stream(struct pm_archive *archive, const char *path, struct pm_error *error)
{
    struct pm_row row = {0};
    struct stat status;
    int found = read_header(path, &row.header, error);

    if (found <= 0)
        return found;
    if (archive->rows.count && row.header.ranks != archive->ranks)
        return pm_fail(error, "%s is of another run than the files beside it", path);
    if (died_here(&row.header))
        pm_trace_rescue_stream(&row.header, path);
    if (stat(path, &status) < 0)
        return pm_fail(error, "%s: %m", path);
    row.path = pm_must(strdup(path));
    row.size = status.st_size;
    archive->ranks = row.header.ranks;
    snprintf(archive->run, sizeof archive->run, "%016" PRIx64, row.header.launch);
    archive->bytes += row.size;
    PM_APPEND(archive->rows, row);
    return 0;
}

static int compare_rows(const void *left, const void *right)
{
    const struct pm_trace_header *a = &((const struct pm_row *)left)->header;
    const struct pm_trace_header *b = &((const struct pm_row *)right)->header;

    return a->rank != b->rank ? a->rank - b->rank : a->thread - b->thread;
}

/* Adds an empty row for each missing rank and thread, because viewers expect no gaps. */
static int fill_gaps(struct pm_archive *archive, struct pm_error *error)
{
    size_t found = archive->rows.count, next = 0;

    qsort(archive->rows.at, found, sizeof(struct pm_row), compare_rows);
    archive->first_rows = PM_NEW(int, archive->ranks + 1);
    for (int rank = 0; rank < archive->ranks; rank++) {
        int thread = 0;
        for (; !thread || (next < found && archive->rows.at[next].header.rank == rank); thread++) {
            struct pm_row gap = {.header = {.rank = rank, .thread = thread}};
            int order = next < found ? compare_rows(&archive->rows.at[next], &gap) : 1;
            if (order < 0)
                return pm_fail(error, "%s repeats another file", archive->rows.at[next].path);
            if (order == 0)
                next++;
            else
                PM_APPEND(archive->rows, gap);
        }
        archive->first_rows[rank + 1] = archive->first_rows[rank] + thread;
    }
    qsort(archive->rows.at, archive->rows.count, sizeof(struct pm_row), compare_rows);
    return 0;
}

static void read_run_id(struct pm_archive *archive, const char *raw)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/" PM_TRACE_RUN_ID_FILE, raw);
    FILE *file = fopen(path, "re");
    if (!file || fscanf(file, "%64[A-Za-z0-9._-]", archive->run_id) != 1)
        snprintf(archive->run_id, sizeof archive->run_id, "%s", archive->run);
    if (file)
        fclose(file);
}

struct pm_archive *pm_archive_open(const char *folder, const char *launch, struct pm_error *error)
{
    char raw[PATH_MAX], latest[NAME_MAX + 1], path[PATH_MAX];
    struct dirent **entries;

    snprintf(raw, sizeof raw, "%s/raw", folder);
    if (!launch && find_latest(raw, latest, error) < 0)
        return NULL;
    snprintf(raw, sizeof raw, "%s/raw/%s", folder, launch ? launch : latest);
    int count = scandir(raw, &entries, is_stream, NULL), status = 0;
    if (count < 0) {
        pm_fail(error, "no trace in %s: %m", raw);
        return NULL;
    }
    struct pm_archive *archive = PM_NEW(struct pm_archive, 1);
    archive->site_of = archive->region_of = (struct pm_map)PM_MAP(uint32_t);
    archive->views = (struct pm_map)PM_MAP(struct pm_view);
    for (int i = 0; i < count; i++) {
        snprintf(path, sizeof path, "%s/%s", raw, entries[i]->d_name);
        if (status == 0)
            status = add_stream(archive, path, error);
        free(entries[i]);
    }
    free(entries);
    if (status == 0)
        status = archive->rows.count ? fill_gaps(archive, error)
                                     : pm_fail(error, "no rank could write into %s", raw);
    if (status < 0) {
        pm_archive_close(archive);
        return NULL;
    }
    read_run_id(archive, raw);
    return archive;
}

void pm_archive_close(struct pm_archive *archive)
{
    if (!archive)
        return;
    for (size_t i = 0; i < archive->rows.count; i++)
        free(archive->rows.at[i].path);
    for (size_t i = 0; i < archive->nodes.count; i++)
        free(archive->nodes.at[i].host);
    for (size_t i = 0; i < archive->names.count; i++)
        free(archive->names.at[i].text);
    for (size_t i = 0; i < archive->sites.count; i++)
        free(archive->sites.at[i].module);
    for (size_t i = 0; i < archive->groups.count; i++)
        free(archive->groups.at[i].ranks);
    free(archive->rows.at);
    free(archive->first_rows);
    free(archive->nodes.at);
    free(archive->names.at);
    free(archive->sites.at);
    free(archive->groups.at);
    free(archive->comms.at);
    pm_map_clear(&archive->site_of);
    pm_map_clear(&archive->region_of);
    pm_map_clear(&archive->views);
    if (archive->outcomes)
        fclose(archive->outcomes);
    free(archive);
}

bool pm_archive_is_truncated(const struct pm_archive *archive, struct pm_error *reason)
{
    for (size_t i = 0; i < archive->rows.count; i++) {
        const struct pm_row *row = &archive->rows.at[i];
        int rank = row->header.rank;
        if (!row->path)
            pm_fail(reason, "rank %d left no trace", rank);
        else if (row->header.ending == PM_ENDING_OPEN)
            pm_fail(reason, "rank %d did not reach MPI_Finalize", rank);
        else if (row->header.ending == PM_ENDING_LIMIT)
            pm_fail(reason, "rank %d reached the size limit, POPMETER_TRACE_LIMIT", rank);
        else if (row->header.ending == PM_ENDING_THREADS)
            pm_fail(reason, "rank %d had more than %d threads in MPI", rank, PM_TRACE_THREADS);
        else if (row->header.ending != PM_ENDING_COMPLETE)
            pm_fail(reason, "rank %d could not write: %s", rank, strerror(row->header.error));
        else if (row->damaged)
            pm_fail(reason, "the file of rank %d is damaged or cut short", rank);
        else
            continue;
        return true;
    }
    return false;
}
