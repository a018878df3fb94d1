/* The first pass over a trace: collects its definitions and the outcomes of requests. The replay
 * must know a wildcard receive's sender and tag when it is posted, but only its completion records
 * them, maybe much later and in another thread. So they go into a sparse file. */
#include <unistd.h>

#include "lib/model/hash.h"
#include "reporter/trace/archive.h"
#include "reporter/trace/progress.h"
#include "reporter/trace/reader.h"

/* The shortest record that starts a request. */
enum { REQUEST_BYTES = 3 };

struct survey {
    struct pm_archive *archive;
    struct pm_map names, sites, groups, comms; /* an index plus one, by hash or identity */
    struct pm_record comm;                     /* whose members are being read */
    PM_LIST(int) members;
    bool failed;
};

static uint32_t *entry(struct pm_map *map, uint64_t a, uint64_t b)
{
    return pm_must(pm_map_put(map, a, b));
}

static uint32_t define_name(struct survey *s, const char *text, bool region)
{
    uint32_t *known = entry(&s->names, pm_hash_text(0, text, SIZE_MAX), region);

    if (!*known) {
        struct pm_name name = {pm_clean_text(text), region, PM_KIND_SETUP};
        for (int call = 0; !region && call < PM_CALLS; call++)
            if (strcmp(pm_call_name(call), text) == 0)
                name.kind = pm_call_kind(call);
        *known = PM_APPEND(s->archive->names, name) + 1;
    }
    return *known - 1;
}

static uint32_t define_site(struct survey *s, const struct pm_record *record)
{
    struct pm_call_site site = {define_name(s, record->text[0], false), record->number[1], NULL};
    uint32_t *known = entry(&s->sites, pm_hash_text(0, record->text[1], SIZE_MAX),
                            (uint64_t)site.name << 32 | site.offset);

    if (!*known) {
        site.module = pm_must(strdup(record->text[1]));
        *known = PM_APPEND(s->archive->sites, site) + 1;
    }
    return *known - 1;
}

static int define_group(struct survey *s, const int *ranks, int size)
{
    uint64_t hash = 0;

    for (int i = 0; i < size; i++)
        hash = pm_mix(hash, ranks[i]);
    uint32_t *known = entry(&s->groups, hash, size);
    if (!*known) {
        struct pm_group group = {size, PM_NEW(int, size)};
        memcpy(group.ranks, ranks, size * sizeof *ranks);
        *known = PM_APPEND(s->archive->groups, group) + 1;
    }
    return (int)*known - 1;
}

static bool define_comm(struct survey *s, int rank)
{
    struct pm_archive *archive = s->archive;
    const uint64_t *number = s->comm.number;
    int size = (int)number[3], remote = (int)number[4];
    int own = define_group(s, s->members.at, size);
    int other = remote ? define_group(s, s->members.at + size, remote) : -1;
    uint32_t *known = entry(&s->comms, number[1], 0);

    if (!*known)
        *known = PM_APPEND(archive->comms, (struct pm_communicator){{own, other}}) + 1;
    const int *groups = archive->comms.at[*known - 1].groups;
    int side = groups[0] != own;
    if (groups[side] != own || groups[!side] != other || s->members.at[number[2]] != rank)
        return false;
    *(struct pm_view *)pm_must(pm_map_put(&archive->views, rank, number[0])) =
        (struct pm_view){*known - 1, side, (int)number[2]};
    return true;
}

static bool add_members(struct survey *s, int rank, const uint64_t *number)
{
    uint64_t total = s->comm.number[3] + s->comm.number[4];

    if (number[2] == 0 || number[2] > total - s->members.count)
        return false;
    for (uint32_t i = 0; i < number[2]; i++) {
        uint32_t member = (uint32_t)number[0] + i * (uint32_t)number[1];
        if (member >= (uint32_t)s->archive->ranks)
            return false;
        PM_APPEND(s->members, (int)member);
    }
    return s->members.count < total || define_comm(s, rank);
}

static struct pm_row *origin(const struct pm_archive *archive, int rank, uint64_t request,
                             off_t *offset)
{
    int index = archive->first_rows[rank] + (int)(request % PM_TRACE_THREADS);
    uint64_t serial = request / PM_TRACE_THREADS;

    if (index >= archive->first_rows[rank + 1] ||
        serial >= archive->rows.at[index].size / REQUEST_BYTES)
        return NULL;
    *offset = (off_t)((archive->rows.at[index].first_outcome + serial) *
                      sizeof(struct pm_request_outcome));
    return &archive->rows.at[index];
}

static void note_outcome(struct survey *s, int rank, uint64_t request,
                         struct pm_request_outcome outcome)
{
    struct pm_archive *archive = s->archive;
    off_t offset;
    struct pm_row *row = origin(archive, rank, request, &offset);

    if (!row)
        return;
    row->cancels |= outcome.kind == PM_REQUEST_CANCELLED;
    if (!archive->outcomes)
        archive->outcomes = tmpfile();
    if (!archive->outcomes ||
        pwrite(fileno(archive->outcomes), &outcome, sizeof outcome, offset) != sizeof outcome)
        s->failed = true;
}

struct pm_request_outcome pm_archive_outcome(const struct pm_archive *archive, int rank,
                                             uint64_t request)
{
    struct pm_request_outcome outcome;
    off_t offset;

    if (archive->outcomes && origin(archive, rank, request, &offset) &&
        pread(fileno(archive->outcomes), &outcome, sizeof outcome, offset) == sizeof outcome)
        return outcome;
    return (struct pm_request_outcome){PM_REQUEST_UNKNOWN, 0, 0};
}

/* No run lasts a year between two records, and sums of such times would overflow. */
static bool add_time(struct pm_row *row, uint64_t ticks, uint64_t useful)
{
    double limit = 3e16 / row->header.ns_per_tick;

    if ((double)(row->last_tick - row->header.first.tick) + (double)ticks > limit ||
        (double)useful > limit)
        return false;
    row->last_tick += ticks;
    return true;
}

/* False if the record makes no sense. */
static bool take(struct survey *s, size_t index, const struct pm_record *record)
{
    struct pm_archive *archive = s->archive;
    struct pm_row *row = &archive->rows.at[index];
    const uint64_t *number = record->number;
    uint64_t ranks = archive->ranks;

    switch (record->type) {
    case PM_RECORD_SITE:
        *entry(&archive->site_of, index, number[0]) = define_site(s, record);
        return true;
    case PM_RECORD_REGION_NAME:
        *entry(&archive->region_of, index, number[0]) = define_name(s, record->text[0], true);
        return true;
    case PM_RECORD_COMM:
        s->comm = *record;
        s->members.count = 0;
        return number[2] < number[3] && number[3] <= ranks && number[4] <= ranks;
    case PM_RECORD_MEMBERS:
        return add_members(s, row->header.rank, number);
    case PM_RECORD_ENTER:
        return pm_map_get(&archive->site_of, index, number[0]) &&
               add_time(row, number[1], number[2]);
    case PM_RECORD_REGION:
        return pm_map_get(&archive->region_of, index, number[0]) && add_time(row, number[1], 0);
    case PM_RECORD_LEAVE:
        return add_time(row, number[0], 0);
    case PM_RECORD_END:
        return add_time(row, number[0], number[1]);
    case PM_RECORD_MATCHED:
        note_outcome(s, row->header.rank, number[0],
                     (struct pm_request_outcome){PM_REQUEST_MATCHED, number[1], number[2]});
        return true;
    case PM_RECORD_CANCELLED:
        note_outcome(s, row->header.rank, number[0],
                     (struct pm_request_outcome){PM_REQUEST_CANCELLED, 0, 0});
        return true;
    case PM_RECORD_COLLECTIVE:
        return number[1] < PM_OPERATIONS;
    default:
        return true;
    }
}

/* Returns how much of the stream is sound. */
static uint64_t read_row(struct survey *s, size_t index)
{
    struct pm_row *row = &s->archive->rows.at[index];
    struct pm_reader reader;
    struct pm_record record;
    uint64_t sound = 0;
    bool ended = false;

    s->comm = (struct pm_record){0};
    s->members.count = 0;
    row->last_tick = row->header.first.tick;
    pm_reader_open(&reader, row->path, row->size, row->header.thread);
    while (!s->failed && pm_reader_next(&reader, &record) && take(s, index, &record)) {
        sound = pm_reader_position(&reader);
        ended = record.type == PM_RECORD_END;
    }
    row->damaged = reader.damaged || (row->size > sizeof row->header && sound < row->size) ||
                   (row->header.thread == 0 && !ended);
    return sound;
}

int pm_archive_survey(struct pm_archive *archive, struct pm_error *error)
{
    struct survey s = {.archive = archive};
    uint64_t outcomes = 0;

    s.names = s.sites = s.groups = s.comms = (struct pm_map)PM_MAP(uint32_t);
    define_name(&s, "Global", true);
    for (size_t i = 0; i < archive->rows.count; i++) {
        archive->rows.at[i].first_outcome = outcomes;
        outcomes += archive->rows.at[i].size / REQUEST_BYTES;
    }
    pm_progress_step("reading", archive->bytes);
    for (size_t i = 0; i < archive->rows.count && !s.failed; i++) {
        uint64_t sound = archive->rows.at[i].path ? read_row(&s, i) : 0;
        if (archive->rows.at[i].damaged)
            archive->rows.at[i].size = sound;
    }
    if (s.failed)
        pm_fail(error, "cannot write a temporary file: %m");
    pm_map_clear(&s.names);
    pm_map_clear(&s.sites);
    pm_map_clear(&s.groups);
    pm_map_clear(&s.comms);
    free(s.members.at);
    return s.failed ? -1 : 0;
}
