#include "reporter/analysis/words.h"

#include <string.h>

#include "reporter/report/describe.h"
#include "reporter/report/json.h"
#include "reporter/report/standing.h"

enum { NAME_BYTES = 32, RANKS_WIDTH = 20 };

struct pm_phrase pm_words_name(const char *name)
{
    struct pm_phrase phrase;

    /* The end of a qualified name says the most. */
    while (strlen(name) > NAME_BYTES && pm_text_scope_length(name))
        name += pm_text_scope_length(name);
    int length = strnlen(name, NAME_BYTES + 1);

    if (length > NAME_BYTES)
        for (length = NAME_BYTES - 3; length && (name[length] & 0xc0) == 0x80;)
            length--;
    snprintf(phrase.text, sizeof phrase.text, "%.*s%s", length, name, name[length] ? "..." : "");
    return phrase;
}

struct pm_phrase pm_words_ranks(const json_t *ranges)
{
    struct pm_phrase list = pm_ranges_text(ranges, RANKS_WIDTH), phrase;

    snprintf(phrase.text, sizeof phrase.text, "Rank%s %s", strpbrk(list.text, ",-") ? "s" : "",
             list.text);
    return phrase;
}

struct pm_phrase pm_words_optional(const char *before, const char *name)
{
    struct pm_phrase phrase = {""};

    if (name && *name)
        snprintf(phrase.text, sizeof phrase.text, "%s%s", before, pm_words_name(name).text);
    return phrase;
}

struct pm_phrase pm_words_site(const json_t *site)
{
    const char *function = pm_json_text(site, "function");
    struct pm_phrase phrase, place = pm_json_text(site, "file") || !function
                                         ? pm_words_optional(" at ", pm_describe_site(site).text)
                                         : pm_words_optional(" in ", function);

    snprintf(phrase.text, sizeof phrase.text, "%s%s",
             pm_words_name(pm_json_text_or(site, "call", "MPI")).text, place.text);
    return phrase;
}
