#include "tests/portal/fuzz/mutate.h"

#include <math.h>
#include <string.h>

#include "reporter/report/report.h"
#include "tests/portal/fuzz/chance.h"

/* A member of an object, or an element of an array if `key` is empty. */
struct place {
    json_t *owner, *value;
    char key[128];
    size_t index;
};

static bool enter(uint64_t *chance, json_t *owner, struct place *place)
{
    void *member = json_object_iter(owner);

    if (!member && !json_array_size(owner))
        return false;
    *place = (struct place){.owner = owner};
    place->index = below(chance, json_object_size(owner) + json_array_size(owner));
    for (size_t i = 0; member && i < place->index; i++)
        member = json_object_iter_next(owner, member);
    if (member)
        snprintf(place->key, sizeof place->key, "%s", json_object_iter_key(member));
    place->value = member ? json_object_iter_value(member) : json_array_get(owner, place->index);
    return true;
}

/* Walks down at random, so that a long table is no likelier than a lone figure. */
static struct place pick(uint64_t *chance, json_t *report)
{
    struct place place = {0};

    enter(chance, report, &place);
    while (below(chance, 8) && enter(chance, place.value, &place))
        ;
    return place;
}

static json_t *odd_number(uint64_t *chance, const json_t *old)
{
    static const double edges[] = {0,    1,    2,   3,          7,          64,    1023,  1024,
                                   1025, 1e6,  1e7, 2147483647, 4294967296, 1e12,  9e15,  9e18,
                                   -1,   1e-9, 0.5, 1e-300,     0.999,      1e300, 5e-324};
    static const double factors[] = {0.001, 0.5, 0.9, 1.1, 2, 1000};
    double number =
        below(chance, 2) ? ONE_OF(chance, edges) : json_number_value(old) * ONE_OF(chance, factors);

    if (!json_is_real(old) && fabs(number) <= 9e18)
        return json_integer((json_int_t)number);
    return pm_json_real(number);
}

static json_t *odd_text(uint64_t *chance, const json_t *old)
{
    static const char *const texts[] = {"",
                                        " ",
                                        "Global",
                                        "MPI_Allreduce",
                                        "running",
                                        "partial",
                                        "complete",
                                        "ended",
                                        "finished",
                                        "n1",
                                        "n2",
                                        "0-3",
                                        "3-0",
                                        "0-2147483647",
                                        "1,1,",
                                        "-1",
                                        "%s%n",
                                        "\033[2J\r\n",
                                        "=1+1",
                                        "</script><b>",
                                        "\u202e\u0301",
                                        "世界",
                                        "../..",
                                        "a;b c",
                                        "__proto__",
                                        "constructor"};
    char longer[4096];

    if (below(chance, 4))
        return json_string(ONE_OF(chance, texts));

    const char *piece = json_string_length(old) && below(chance, 2) ? json_string_value(old) : "界";
    size_t size = strlen(piece), used = 0;
    for (size_t room = (size_t)32 << below(chance, 8); used + size <= room; used += size)
        mempcpy(longer + used, piece, size);
    return json_stringn(longer, used);
}

static json_t *odd_array(uint64_t *chance, const json_t *old)
{
    size_t size = json_array_size(old), wanted = below(chance, size < 300 ? 2 * size + 2 : size);
    json_t *array = json_array();

    for (size_t i = 0; i < wanted; i++)
        json_array_append_new(array, json_deep_copy(json_array_get(old, below(chance, size))));
    return array;
}

/* NULL removes it. */
static json_t *replacement(uint64_t *chance, const json_t *old)
{
    if (below(chance, 4) == 0)
        return below(chance, 2) ? json_null() : NULL;
    if (json_is_boolean(old))
        return json_boolean(json_is_false(old));
    if (json_is_array(old))
        return odd_array(chance, old);
    if (json_is_object(old))
        return json_object();
    if (json_is_string(old) || (json_is_null(old) && below(chance, 2)))
        return odd_text(chance, old);
    return odd_number(chance, old);
}

static void put(const struct place *place, json_t *value)
{
    if (json_is_object(place->owner) && value)
        json_object_set_new(place->owner, place->key, value);
    else if (json_is_object(place->owner))
        json_object_del(place->owner, place->key);
    else if (value)
        json_array_set_new(place->owner, place->index, value);
    else
        json_array_remove(place->owner, place->index);
}

static void change_once(uint64_t *chance, json_t *report, const json_t *donors)
{
    struct place place = pick(chance, report);
    struct pm_error error;
    json_t *value;

    if (below(chance, 16) == 0) {
        enter(chance, json_array_get(donors, below(chance, json_array_size(donors))), &place);
        value = json_deep_copy(place.value);
        place.owner = report;
        place.value = json_object_get(report, place.key);
    } else {
        value = replacement(chance, place.value);
    }

    json_t *old = json_incref(place.value);
    put(&place, value);
    if (pm_report_validate(report, &error) == 0)
        json_decref(old);
    else if (!value && json_is_array(place.owner))
        json_array_insert_new(place.owner, place.index, old);
    else
        put(&place, old);
}

void mutate_tree(uint64_t *chance, json_t *report, const json_t *donors)
{
    for (int changes = 2 << below(chance, 6); changes > 0; changes--)
        change_once(chance, report, donors);
}

void mutate_once(uint64_t *chance, json_t *report)
{
    struct place place = pick(chance, report);

    put(&place, below(chance, 4) ? replacement(chance, place.value)
                                 : json_deep_copy(pick(chance, report).value));
}

size_t mutate_bytes(uint64_t *chance, char *text, size_t size)
{
    static const char marks[] = "{}[]\",:\\-.e09 \n\xef\xff";

    for (int changes = 1 << below(chance, 3); changes > 0 && size > 0; changes--) {
        size_t at = below(chance, size), from = below(chance, size);
        size_t span = below(chance, size - (at > from ? at : from)) % 64;

        switch (below(chance, 8)) {
        case 0:
            size = at;
            break;
        case 1:
            memmove(text + at, text + at + span, size - at - span);
            size -= span;
            break;
        case 2:
            memmove(text + at, text + from, span);
            break;
        case 3:
            text[at] = (char)any(chance);
            break;
        default:
            text[at] = ONE_OF(chance, marks);
        }
    }
    return size;
}
