/* From bytes to a valid report, or to a message that names the cause. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/report/report.h"
#include "reporter/report/schema.h"

/* Jansson has no limits of its own that are low enough, and an empty object of three bytes takes
 * it 200. So the size of the tree is measured before it is built. */
static int check_limits(const char *bytes, size_t size, struct pm_error *error)
{
    enum { CONTAINER_WEIGHT = 4 };
    long depth = 0, values = 0;

    if (size > PM_REPORT_BYTES_MAX)
        return pm_fail(error, "too large for a report: the limit is %d MiB",
                       PM_REPORT_BYTES_MAX >> 20);
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '"') {
            for (i++; i < size && bytes[i] != '"'; i++)
                i += bytes[i] == '\\';
        } else if (bytes[i] == '{' || bytes[i] == '[') {
            values += CONTAINER_WEIGHT;
            if (++depth > PM_REPORT_DEPTH_MAX)
                return pm_fail(error, "nested too deep for a report: the limit is %d levels",
                               PM_REPORT_DEPTH_MAX);
        } else {
            depth -= bytes[i] == '}' || bytes[i] == ']';
            values += bytes[i] == ',';
        }
    }
    if (values > PM_REPORT_VALUES_MAX)
        return pm_fail(error, "too many values for a report: the limit is %d",
                       PM_REPORT_VALUES_MAX);
    return 0;
}

static void explain(const json_error_t *fault, const char *bytes, size_t size,
                    struct pm_error *error)
{
    enum json_error_code code = json_error_code(fault);
    /* A cut inside a number, a word or a character is met as a bad token at the very end. */
    bool cut_in_token = (code == json_error_invalid_syntax || code == json_error_invalid_utf8) &&
                        (size_t)fault->position + 3 >= size && !strchr("}\n", bytes[size - 1]);

    if (bytes[0] != '{' && bytes[0] != '[')
        pm_fail(error, "not a popmeter report: it is not JSON in UTF-8");
    else if (code == json_error_premature_end_of_input || cut_in_token)
        pm_fail(error, "truncated: the JSON ends early, on line %d", fault->line);
    else if (code == json_error_end_of_input_expected)
        pm_fail(error, "not valid JSON: more text follows the report, on line %d", fault->line);
    else if (code == json_error_null_character)
        pm_fail(error, "not a valid report: a text on line %d holds a zero byte", fault->line);
    else
        pm_fail(error, "not valid JSON: line %d, column %d: %s", fault->line, fault->column,
                fault->text);
}

/* Some tools write 12 as 12.0, which JSON Schema takes for an integer too. Gives the integer to put
 * in the place of `value`, or NULL. */
static json_t *restore_integers(const struct pm_schema *schema, json_t *value)
{
    const struct pm_schema *const *first = schema->first_items;
    json_t *integer;

    if (json_is_real(value))
        return !(schema->types & 1U << JSON_REAL) && fabs(json_real_value(value)) < 0x1p63
                   ? json_integer((json_int_t)json_real_value(value))
                   : NULL;
    for (size_t i = 0; i < json_array_size(value); i++) {
        const struct pm_schema *item = first && *first ? *first++ : schema->items;

        if (item && (integer = restore_integers(item, json_array_get(value, i))))
            json_array_set_new(value, i, integer);
    }
    for (const struct pm_schema_member *member = schema->members; member && member->key; member++) {
        json_t *child = json_object_get(value, member->key);

        if (child && (integer = restore_integers(member->schema, child)))
            json_object_set_new(value, member->key, integer);
    }
    return NULL;
}

json_t *pm_report_parse(const char *bytes, size_t size, struct pm_error *error)
{
    json_error_t fault;
    size_t start = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    size_t first = start;

    while (first < size && bytes[first] && strchr(" \t\r\n", bytes[first]))
        first++;
    if (first == size) {
        pm_fail(error, "empty, and so not a report");
        return NULL;
    }
    if ((bytes[first] == '{' || bytes[first] == '[' || size > PM_REPORT_BYTES_MAX) &&
        check_limits(bytes, size, error) < 0)
        return NULL;

    json_t *report = json_loadb(bytes + start, size - start, JSON_REJECT_DUPLICATES, &fault);
    if (!report) {
        fault.position -= first - start;
        explain(&fault, bytes + first, size - first, error);
    } else if (pm_report_validate(report, error) < 0) {
        json_decref(report);
        return NULL;
    } else {
        restore_integers(pm_report_schema, report);
    }
    return report;
}

json_t *pm_report_load(const char *path, struct pm_error *error)
{
    bool piped = strcmp(path, "-") == 0;
    FILE *in = piped ? stdin : fopen(path, "re");
    char *bytes = in ? malloc(PM_REPORT_BYTES_MAX + 1) : NULL;
    size_t size = bytes ? fread(bytes, 1, PM_REPORT_BYTES_MAX + 1, in) : 0;
    json_t *report = NULL;

    if (!bytes || ferror(in))
        pm_fail(error, "cannot read %s: %m", path);
    else if (!(report = pm_report_parse(bytes, size, error)))
        pm_fail(error, "%s: %s", piped ? "standard input" : path, error->text);
    free(bytes);
    if (in && !piped)
        fclose(in);
    return report;
}
