#include "reporter/report/node_record.h"

#include "reporter/base/json.h"
#include "reporter/report/schema.h"

enum { REASONS_MAX = 4 };

int pm_node_record_validate(const json_t *record, struct pm_error *error)
{
    if (pm_schema_check(pm_node_record_schema, record, error) < 0)
        return pm_fail(error, "not a valid record of a job: %s", error->text);
    if (!*pm_json_text_or(record, "job.id", ""))
        return pm_fail(error, "not a valid record of a job: job.id is missing");
    return 0;
}

json_t *pm_node_record_parse(const char *bytes, size_t size, struct pm_error *error)
{
    json_error_t fault;

    if (size > PM_NODE_RECORD_BYTES_MAX) {
        pm_fail(error, "too large for the record of a job: the limit is %d KiB",
                PM_NODE_RECORD_BYTES_MAX >> 10);
        return NULL;
    }
    json_t *record = json_loadb(bytes, size, JSON_REJECT_DUPLICATES, &fault);
    if (!record) {
        pm_fail(error, "not valid JSON: line %d, column %d: %s", fault.line, fault.column,
                fault.text);
    } else if (pm_node_record_validate(record, error) < 0) {
        json_decref(record);
        return NULL;
    }
    return record;
}

static json_t *row_of(const json_t *rows, const char *reason)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (pm_json_text_is(json_array_get(rows, i), "reason", reason))
            return json_array_get(rows, i);
    return NULL;
}

void pm_unmeasured_add(json_t *rows, const char *reason, double runs)
{
    if (!reason || (!row_of(rows, reason) && json_array_size(rows) >= REASONS_MAX))
        reason = "of other causes";
    json_t *row = row_of(rows, reason);

    if (row)
        pm_json_set(row, "runs", pm_json_count(pm_json_number(row, "runs") + runs));
    else
        json_array_append_new(rows,
                              json_pack("{ss so}", "reason", reason, "runs", pm_json_count(runs)));
}
