#include "reporter/portal/store/skim.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/report/report.h"
#include "reporter/report/schema.h"

enum { KEYS_MAX = 64, CONTAINER_WEIGHT = 5, INTEGER_DIGITS_MAX = 18 };

struct text {
    const char *start;
    size_t size;
};

struct skimmer {
    const char *at, *end;
    int depth;
    long values; /* never fewer than pm_report_parse counts */
    char *kept;  /* where the next member of the headline goes */
};

/* For the values of keys that the schema does not know. */
static const struct pm_schema anything = {.types = ~0U,
                                          .minimum = -INFINITY,
                                          .maximum = INFINITY,
                                          .max_length = SIZE_MAX,
                                          .max_items = SIZE_MAX};

static bool skim_value(struct skimmer *skimmer, const struct pm_schema *schema);

static bool equals(struct text text, const char *word)
{
    return (!text.size || *text.start == *word) && strncmp(word, text.start, text.size) == 0 &&
           !word[text.size];
}

static bool is_among(struct text text, const char *const *words)
{
    while (*words && !equals(text, *words))
        words++;
    return *words != NULL;
}

static char peek(const struct skimmer *skimmer)
{
    return skimmer->at < skimmer->end ? *skimmer->at : '\0';
}

static char peek_past_blanks(struct skimmer *skimmer)
{
    char next;

    while ((next = peek(skimmer)) == ' ' || next == '\n' || next == '\r' || next == '\t')
        skimmer->at++;
    return next;
}

static bool take(struct skimmer *skimmer, char wanted)
{
    bool found = peek(skimmer) == wanted;

    skimmer->at += found;
    return found;
}

static bool take_mark(struct skimmer *skimmer, char mark)
{
    peek_past_blanks(skimmer);
    return take(skimmer, mark);
}

static bool take_word(struct skimmer *skimmer, const char *word)
{
    while (*word && take(skimmer, *word))
        word++;
    return !*word;
}

/* Appends them to `number`, which may wrap around. */
static size_t take_digits(struct skimmer *skimmer, uint64_t *number)
{
    const char *start = skimmer->at, *at = start;

    for (; at < skimmer->end && *at >= '0' && *at <= '9'; at++)
        *number = 10 * *number + (*at - '0');
    skimmer->at = at;
    return at - start;
}

/* What stands between the quotes. It is `plain` if it is printable ASCII with no escape. */
static bool take_string(struct skimmer *skimmer, struct text *text, bool *plain)
{
    if (!take_mark(skimmer, '"'))
        return false;
    text->start = skimmer->at;
    *plain = true;

    const char *at = text->start, *end = skimmer->end;
    for (; at < end && *at != '"'; at++) {
        if (*at >= ' ' && *at <= '~' && *at != '\\')
            continue;
        *plain = false;
        at += *at == '\\' && at + 1 < end;
    }
    text->size = at - text->start;
    skimmer->at = at;
    return take(skimmer, '"');
}

static bool skim_string(struct skimmer *skimmer, const struct pm_schema *schema)
{
    struct text text;
    bool plain;

    /* It has no more characters than bytes. */
    if (!take_string(skimmer, &text, &plain) || text.size > schema->max_length)
        return false;
    if (schema->pattern && !(plain && text.size >= schema->min_length &&
                             strspn(text.start, schema->alphabet) == text.size))
        return false;
    if (schema->choices)
        return plain && is_among(text, schema->choices);
    if (plain)
        return true;

    json_t *string = json_loadb(text.start - 1, text.size + 2, JSON_DECODE_ANY, NULL);
    json_decref(string);
    return string != NULL;
}

static bool skim_number(struct skimmer *skimmer, const struct pm_schema *schema)
{
    /* With no more digits than these, one division of exact numbers gives what strtod does. */
    static const double powers[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const char *start = skimmer->at;
    uint64_t mantissa = 0, exponent = 0;
    bool negative = take(skimmer, '-');
    size_t digits = take(skimmer, '0') ? 1 : take_digits(skimmer, &mantissa), decimals = 0;

    if (digits == 0 || digits > INTEGER_DIGITS_MAX ||
        (take(skimmer, '.') && !(decimals = take_digits(skimmer, &mantissa))))
        return false;

    bool scaled = take(skimmer, 'e') || take(skimmer, 'E');
    if (scaled && !take(skimmer, '-'))
        take(skimmer, '+');
    /* strtod must meet a byte that stops it. */
    if ((scaled && !take_digits(skimmer, &exponent)) || !peek(skimmer) ||
        !strchr(",]} \n\r\t", peek(skimmer)))
        return false;

    double number = negative || scaled || digits + decimals >= sizeof powers / sizeof *powers
                        ? strtod(start, NULL)
                        : (double)mantissa / powers[decimals];
    bool typed = (schema->types & 1U << JSON_REAL && (decimals || scaled)) ||
                 (schema->types & 1U << JSON_INTEGER && number == floor(number));
    return typed && isfinite(number) && number >= schema->minimum && number <= schema->maximum;
}

static bool enter(struct skimmer *skimmer, char bracket)
{
    skimmer->values += CONTAINER_WEIGHT;
    return take(skimmer, bracket) && ++skimmer->depth <= PM_REPORT_DEPTH_MAX;
}

static bool skim_array(struct skimmer *skimmer, const struct pm_schema *schema)
{
    const struct pm_schema *const *first = schema->first_items;
    size_t size = 0;

    if (!enter(skimmer, '['))
        return false;
    for (; !take_mark(skimmer, ']'); size++)
        if ((size && !take(skimmer, ',')) ||
            !skim_value(skimmer, first && *first ? *first++ : schema->items))
            return false;
    skimmer->depth--;
    return size >= schema->min_items && size <= schema->max_items;
}

static bool is_new(const struct text *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (keys[i].size == keys[count].size &&
            memcmp(keys[i].start, keys[count].start, keys[i].size) == 0)
            return false;
    return true;
}

/* Copies the member that has just ended, unless it is a table. */
static void keep(struct skimmer *skimmer, struct text key)
{
    static const char *const tables[] = {
        "per_rank",   "per_node", "slowest",       "fastest", "standing",  "peers",    "calls",
        "sites",      "timeline", "message_sizes", "monitor", "resources", "topology", "placement",
        "rank_order", "advice",   "profile",       "trace",   NULL};

    if (is_among(key, tables))
        return;
    skimmer->kept = mempcpy(skimmer->kept, key.start - 1, skimmer->at - (key.start - 1));
    *skimmer->kept++ = ',';
}

static bool skim_object(struct skimmer *skimmer, const struct pm_schema *schema)
{
    const struct pm_schema_member *member;
    struct text keys[KEYS_MAX];
    int missing = 0;
    bool plain;

    if (!enter(skimmer, '{'))
        return false;
    for (member = schema->members; member && member->key; member++)
        missing += member->required;
    for (size_t count = 0; !take_mark(skimmer, '}'); count++) {
        if (count == KEYS_MAX || (count && !take(skimmer, ',')) ||
            !take_string(skimmer, &keys[count], &plain) || !plain || !is_new(keys, count) ||
            !take_mark(skimmer, ':'))
            return false;
        member = schema->members;
        while (member && member->key && !equals(keys[count], member->key))
            member++;
        missing -= member && member->required;
        if (!skim_value(skimmer, member ? member->schema : NULL))
            return false;
        if (skimmer->depth == 1)
            keep(skimmer, keys[count]);
    }
    skimmer->depth--;
    return missing == 0;
}

static bool skim_value(struct skimmer *skimmer, const struct pm_schema *schema)
{
    schema = schema ? schema : &anything;
    skimmer->values++;
    switch (peek_past_blanks(skimmer)) {
    case '{':
        return schema->types & 1U << JSON_OBJECT && skim_object(skimmer, schema);
    case '[':
        return schema->types & 1U << JSON_ARRAY && skim_array(skimmer, schema);
    case '"':
        return schema->types & 1U << JSON_STRING && skim_string(skimmer, schema);
    case 't':
        return schema->types & 1U << JSON_TRUE && take_word(skimmer, "true");
    case 'f':
        return schema->types & 1U << JSON_FALSE && take_word(skimmer, "false");
    case 'n':
        return schema->types & 1U << JSON_NULL && take_word(skimmer, "null");
    default:
        return skim_number(skimmer, schema);
    }
}

json_t *pm_skim_report(const char *bytes, size_t size)
{
    char *headline = size <= PM_REPORT_BYTES_MAX ? malloc(size + 1) : NULL;
    struct pm_error ignored;
    json_t *report = NULL;

    if (!headline)
        return NULL;

    struct skimmer skimmer = {.at = bytes, .end = bytes + size, .kept = headline + 1};
    if (skim_value(&skimmer, pm_report_schema) && !peek_past_blanks(&skimmer) &&
        skimmer.at == skimmer.end && skimmer.values <= PM_REPORT_VALUES_MAX) {
        headline[0] = '{';
        skimmer.kept[-1] = '}';
        report = pm_report_parse(headline, skimmer.kept - headline, &ignored);
    }
    free(headline);
    return report;
}
