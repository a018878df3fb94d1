#include "reporter/portal/query.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "reporter/analysis/job_parts.h"
#include "reporter/portal/store/schema.h"

enum { LIMIT_MAX = 1000, OFFSET_MAX = 50000, DAY = 86400 };

struct inspection {
    const char *allowed;
    uint32_t seen; /* a bit for each allowed name */
    struct pm_error *error;
    int result;
};

static int word_index(const char *words, const char *word, size_t size)
{
    for (int index = 0; *words; index++) {
        size_t length = strcspn(words, " ");

        if (length == size && memcmp(words, word, size) == 0)
            return index;
        words += length + (words[length] == ' ');
    }
    return -1;
}

static enum MHD_Result inspect(void *context, enum MHD_ValueKind kind, const char *name,
                               size_t name_size, const char *value, size_t value_size)
{
    struct inspection *inspection = context;
    int index = word_index(inspection->allowed, name, name_size);

    (void)kind;
    if (name_size == 0)
        return MHD_YES;
    if (index < 0)
        inspection->result =
            pm_fail(inspection->error, "there is no parameter \"%.40s\"; this route takes: %s",
                    name, *inspection->allowed ? inspection->allowed : "none");
    else if (inspection->seen & (1U << index))
        inspection->result = pm_fail(inspection->error, "%s is given twice", name);
    else if (value && strlen(value) != value_size)
        inspection->result = pm_fail(inspection->error, "%s holds a zero byte", name);
    else
        inspection->seen |= 1U << index;
    return inspection->result < 0 ? MHD_NO : MHD_YES;
}

const char *pm_query_value(struct MHD_Connection *connection, const char *name)
{
    const char *value = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);

    return value && *value ? value : NULL;
}

int pm_query_integer(const char *name, const char *text, int64_t low, int64_t high, int64_t *number,
                     struct pm_error *error)
{
    char *end;

    if (!text)
        return 0;
    errno = 0;
    *number = strtoll(text, &end, 10);
    if (errno || end == text || *end || *number < low || *number > high)
        return pm_fail(error, "%s must be a whole number from %" PRId64 " to %" PRId64, name, low,
                       high);
    return 0;
}

int pm_query_choice(struct MHD_Connection *connection, const char *name, const char *const *words,
                    int *index, struct pm_error *error)
{
    const char *text = pm_query_value(connection, name);

    if (!text)
        return 0;
    for (*index = 0; words[*index]; ++*index)
        if (strcasecmp(text, words[*index]) == 0)
            return 0;
    pm_fail(error, "%s must be one of:", name);
    for (; *words; words++) {
        size_t used = strlen(error->text);

        snprintf(error->text + used, sizeof error->text - used, " %s", *words);
    }
    return -1;
}

static int read_integer(struct MHD_Connection *connection, const char *name, int64_t low,
                        int64_t high, int64_t *number, struct pm_error *error)
{
    return pm_query_integer(name, pm_query_value(connection, name), low, high, number, error);
}

static int read_share(struct MHD_Connection *connection, const char *name, double *share,
                      struct pm_error *error)
{
    const char *text = pm_query_value(connection, name);
    char *end;

    if (!text)
        return 0;
    *share = strtod(text, &end);
    if (*end || !(*share >= 0 && *share <= 1))
        return pm_fail(error, "%s must be a number from 0 to 1, such as 0.6", name);
    return 0;
}

/* Reads a time. A bare date becomes the time `into_day` seconds after that day's start. */
static int read_time(struct MHD_Connection *connection, const char *name, int into_day,
                     int64_t *seconds, struct pm_error *error)
{
    const char *text = pm_query_value(connection, name);
    struct tm date = {0};

    if (pm_query_integer(name, text, 0, INT64_MAX, seconds, error) == 0)
        return 0;

    const char *end = strptime(text, "%Y-%m-%d", &date);
    int day = date.tm_mday;

    /* timegm turns 30 February into a day in March. */
    *seconds = timegm(&date) + into_day;
    if (!end || *end || date.tm_mday != day || *seconds < 0)
        return pm_fail(error, "%s must be a day since 1970 as YYYY-MM-DD, or Unix seconds", name);
    return 0;
}

/* "3600,1774746000:7200" is an hour east of UTC, and two from that second on. */
static int read_zone(struct MHD_Connection *connection, struct pm_zone *zone,
                     struct pm_error *error)
{
    const char *text = pm_query_value(connection, "zone");

    for (char *end; text; text = *end ? end + 1 : NULL) {
        int i = zone->count++;

        if (i == PM_ZONE_CHANGES)
            return pm_fail(error, "zone may have %d parts at most", PM_ZONE_CHANGES);
        if (i > 0) {
            zone->from[i] = strtoll(text, &end, 10);
            text = *end == ':' ? end + 1 : "";
        }
        zone->offsets[i] = strtoll(text, &end, 10);
        if (end == text || (*end && *end != ',') || zone->offsets[i] < -DAY ||
            zone->offsets[i] > DAY)
            return pm_fail(
                error,
                "zone must be seconds east of UTC, and then each change as ,UNIX_SECOND:SECONDS");
    }
    return 0;
}

int pm_query_parse(struct MHD_Connection *connection, const char *allowed, struct pm_filter *filter,
                   struct pm_error *error)
{
    static const char *const fields[PM_FIELDS] = {"user",        "account", "partition",
                                                  "application", "cluster", "finding",
                                                  "node",        "name",    "state"};
    static const char *const sorts[] = {"started",         "efficiency", "core_hours",
                                        "core_hours_lost", "elapsed",    "ranks",
                                        "gpu_hours_lost",  NULL};
    static const char *const orders[] = {"desc", "asc", NULL};
    struct inspection inspection = {.allowed = allowed, .error = error};
    const char *losses[PM_CLASSES] = {0};
    int sort = PM_SORT_STARTED, ascending = 0, loss = -1;

    for (int i = 1; i < PM_CLASSES; i++)
        losses[i - 1] = pm_class_table[i].key;
    *filter = pm_filter_all();
    filter->job = pm_query_value(connection, "job");
    for (int field = 0; field < PM_FIELDS; field++)
        filter->names[field] = pm_query_value(connection, fields[field]);
    MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, inspect, &inspection);
    if (inspection.result < 0 ||
        read_integer(connection, "restart", 0, INT32_MAX, &filter->restart, error) < 0 ||
        read_integer(connection, "key", 0, INT64_MAX, &filter->key, error) < 0 ||
        read_integer(connection, "limit", 1, LIMIT_MAX, &filter->limit, error) < 0 ||
        read_integer(connection, "offset", 0, OFFSET_MAX, &filter->offset, error) < 0 ||
        read_time(connection, "from", 0, &filter->from, error) < 0 ||
        read_time(connection, "to", DAY - 1, &filter->to, error) < 0 ||
        read_share(connection, "min_efficiency", &filter->min_efficiency, error) < 0 ||
        read_share(connection, "max_efficiency", &filter->max_efficiency, error) < 0 ||
        pm_query_choice(connection, "status", pm_status_names, &filter->status, error) < 0 ||
        pm_query_choice(connection, "loss", losses, &loss, error) < 0 ||
        read_zone(connection, &filter->zone, error) < 0 ||
        pm_query_choice(connection, "sort", sorts, &sort, error) < 0 ||
        pm_query_choice(connection, "order", orders, &ascending, error) < 0)
        return -1;
    filter->loss = loss < 0 ? -1 : loss + 1;
    filter->sort = sort;
    filter->ascending = ascending;
    return 0;
}
