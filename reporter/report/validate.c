/* Holds a JSON tree to the report's schema. */
#include <math.h>
#include <string.h>

#include "reporter/report/report.h"
#include "reporter/report/schema.h"

/* The way from the root to a value, kept on the stack and spelled out only for a message. */
struct place {
    const struct place *parent;
    const char *key; /* NULL for an element of an array */
    size_t index;
};

/* Puts the place in front of the message, and returns -1. */
static int at(const struct place *place, struct pm_error *error)
{
    for (pm_fail(error, " %s", error->text); place; place = place->parent)
        if (place->key)
            pm_fail(error, "%s%s%s", place->parent ? "." : "", place->key, error->text);
        else
            pm_fail(error, "[%zu]%s", place->index, error->text);
    return -1;
}

static const char *type_name(unsigned types)
{
    static const struct {
        json_type type;
        const char *name;
    } names[] = {{JSON_OBJECT, "an object"},   {JSON_ARRAY, "an array"},
                 {JSON_STRING, "a string"},    {JSON_REAL, "a number"},
                 {JSON_INTEGER, "an integer"}, {JSON_TRUE, "true or false"},
                 {JSON_FALSE, "true or false"}};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (types & 1U << names[i].type)
            return names[i].name;
    return "null";
}

static int check_string(const struct pm_schema *schema, const json_t *value, struct pm_error *error)
{
    const char *text = json_string_value(value);
    size_t length = 0;

    for (const char *c = text; *c; c++)
        length += (*c & 0xc0) != 0x80;
    if (schema->pattern && (length < schema->min_length || length > schema->max_length ||
                            text[strspn(text, schema->alphabet)]))
        return pm_fail(error, "must match %s", schema->pattern);
    if (length > schema->max_length)
        return pm_fail(error, "is longer than %zu characters", schema->max_length);
    if (!schema->choices)
        return 0;
    for (const char *const *choice = schema->choices; *choice; choice++)
        if (strcmp(text, *choice) == 0)
            return 0;
    pm_fail(error, "must be one of:");
    for (const char *const *choice = schema->choices; *choice; choice++)
        pm_fail(error, "%s %s%s", error->text, *choice, choice[1] ? "," : "");
    return -1;
}

/* All but what is inside an object or an array. */
static int check_value(const struct pm_schema *schema, const json_t *value, struct pm_error *error)
{
    double number = json_number_value(value);
    size_t size = json_array_size(value);
    unsigned type = 1U << json_typeof(value);

    if (json_is_real(value) && number == floor(number))
        type |= 1U << JSON_INTEGER;
    if (!(schema->types & type))
        return pm_fail(error, "must be %s, not %s", type_name(schema->types), type_name(type));
    if (json_is_number(value) && (number < schema->minimum || number > schema->maximum))
        return pm_fail(error, "is %.10g, out of the range from %.10g to %.10g", number,
                       schema->minimum, schema->maximum);
    if (json_is_array(value) && size < schema->min_items)
        return pm_fail(error, "has %zu entries, and needs at least %zu", size, schema->min_items);
    if (size > schema->max_items)
        return pm_fail(error, "has %zu entries, and may have at most %zu", size, schema->max_items);
    return json_is_string(value) ? check_string(schema, value, error) : 0;
}

static int check(const struct pm_schema *schema, const json_t *value, const struct place *place,
                 struct pm_error *error)
{
    const struct pm_schema *const *first = schema->first_items;

    if (check_value(schema, value, error) < 0)
        return at(place, error);
    for (size_t i = 0; i < json_array_size(value); i++) {
        const struct pm_schema *item = first && *first ? *first++ : schema->items;

        if (item && check(item, json_array_get(value, i), &(struct place){place, NULL, i}, error))
            return -1;
    }
    if (!json_is_object(value))
        return 0;
    for (const struct pm_schema_member *member = schema->members; member && member->key; member++) {
        const json_t *child = json_object_get(value, member->key);
        const struct place inside = {place, member->key, 0};

        if (!child && member->required) {
            pm_fail(error, "is missing");
            return at(&inside, error);
        }
        if (child && check(member->schema, child, &inside, error) < 0)
            return -1;
    }
    return 0;
}

int pm_schema_check(const struct pm_schema *schema, const json_t *value, struct pm_error *error)
{
    return check(schema, value, NULL, error);
}

/* What JSON Schema cannot say. */
static int check_consistency(const json_t *report, struct pm_error *error)
{
    double ranks = pm_json_number(report, "ranks");

    if (!pm_json_text_is(pm_report_global(report), "name", "Global"))
        return pm_fail(error, "regions[0].name must be \"Global\"");
    if (pm_json_number(report, "coverage.ranks") > ranks)
        return pm_fail(error, "coverage.ranks is more than ranks");
    if (pm_json_number(report, "coverage.finished") > pm_report_covered(report))
        return pm_fail(error, "coverage.finished is more than coverage.ranks");
    return 0;
}

int pm_report_validate(const json_t *document, struct pm_error *error)
{
    double schema = pm_json_number(document, "schema");

    if (json_object_get(document, "dlbVersion"))
        return pm_fail(error, "not a popmeter report, but one of TALP's");
    if (!json_is_object(document))
        return pm_fail(error, "not a popmeter report: it is not a JSON object");
    if (isnan(schema))
        return pm_fail(error, "not a popmeter report: it has no \"schema\" number");
    if (schema > PM_REPORT_SCHEMA)
        return pm_fail(error,
                       "written by a newer popmeter: it has schema %g, and this release reads "
                       "schema %d; use a newer release",
                       schema, PM_REPORT_SCHEMA);
    if (check(pm_report_schema, document, NULL, error) < 0 ||
        check_consistency(document, error) < 0)
        return pm_fail(error, "not a valid report: %s", error->text);
    return 0;
}
