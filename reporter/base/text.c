#include "reporter/base/text.h"

#include <ctype.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

struct pm_style pm_text_style(FILE *out)
{
    const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");
    struct pm_style style = {
        .color = isatty(fileno(out)) && !(no_color && *no_color) && terminal &&
                 strcmp(terminal, "dumb") != 0,
    };
    const char *locale = setlocale(LC_CTYPE, "");

    style.unicode = locale && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    /* Batch jobs often set no locale, but their logs are read as UTF-8, so keep such names. */
    if (!style.unicode)
        setlocale(LC_CTYPE, !locale || strcmp(locale, "C") == 0 ? "C.UTF-8" : "C");
    return style;
}

struct pm_phrase pm_text_format(const char *format, ...)
{
    struct pm_phrase phrase;
    size_t end = sizeof phrase.text - 2;
    va_list arguments;

    va_start(arguments, format);
    if (vsnprintf(phrase.text, sizeof phrase.text, format, arguments) > (int)end) {
        while (end && (phrase.text[end] & 0xc0) == 0x80)
            end--;
        phrase.text[end] = '\0';
    }
    va_end(arguments);
    return phrase;
}

struct character {
    int bytes, width;
    bool safe;
};

static bool reorders_text(wchar_t code)
{
    return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static struct character first_character(const char *text)
{
    mbstate_t state = {0};
    wchar_t code = 0;
    size_t bytes = mbrtowc(&code, text, strnlen(text, 4), &state);

    if (bytes <= 4 && wcwidth(code) >= 0 && !reorders_text(code))
        return (struct character){bytes, wcwidth(code), true};
    for (bytes = 1; (text[bytes] & 0xc0) == 0x80;)
        bytes++;
    return (struct character){bytes, 1, false};
}

int pm_text_width(const char *text)
{
    int width = 0;

    while (*text) {
        struct character next = first_character(text);

        width += next.width;
        text += next.bytes;
    }
    return width;
}

/* Copies as much of `text`, up to `end` if that is not NULL, as fits. Returns the rest. */
static const char *copy_safely(struct pm_phrase *phrase, const char *text, const char *end,
                               int width)
{
    enum { ROOM = sizeof phrase->text - 8 };
    size_t used = 0;

    while (*text && text != end && used < ROOM) {
        struct character next = first_character(text);

        if ((width -= next.width) < 0)
            break;
        if (next.safe) {
            memcpy(phrase->text + used, text, next.bytes);
            used += next.bytes;
        } else {
            phrase->text[used++] = '?';
        }
        text += next.bytes;
    }
    phrase->text[used] = '\0';
    return text;
}

struct pm_phrase pm_text_fit(const char *text, int width)
{
    struct pm_phrase phrase;

    if (*copy_safely(&phrase, text, NULL, width) && width > 3) {
        copy_safely(&phrase, text, NULL, width - 3);
        memcpy(strchr(phrase.text, '\0'), "...", 4);
    }
    return phrase;
}

int pm_text_scope_length(const char *name)
{
    /* A scope may have template arguments, or be "(anonymous namespace)" or "f(int) const". */
    for (int length = 0, depth = 0; name[length] && isascii(name[length]); length++) {
        if (depth == 0 && length && strncmp(name + length, "::", 2) == 0)
            /* The name of a lambda says less than that of the function around it. */
            return name[length + 2] == '{' ? 0 : length + 2;
        depth += !!strchr("<({", name[length]) - !!strchr(">)}", name[length]);
    }
    return 0;
}

struct pm_phrase pm_text_fit_name(const char *text, int width)
{
    for (int left = pm_text_width(text), scope;
         left > width && (scope = pm_text_scope_length(text)); left -= scope)
        text += scope;
    return pm_text_fit(text, width);
}

struct pm_phrase pm_text_pad(const char *text, int width)
{
    struct pm_phrase phrase = pm_text_fit(text, width);
    size_t used = strlen(phrase.text);
    int missing = width - pm_text_width(phrase.text);

    snprintf(phrase.text + used, sizeof phrase.text - used, "%*s", missing > 0 ? missing : 0, "");
    return phrase;
}

struct pm_phrase pm_text_next_line(const char **text, int width)
{
    struct pm_phrase line;
    const char *rest = copy_safely(&line, *text, NULL, width < 2 ? 2 : width);
    const char *space = *rest && *rest != ' ' ? memrchr(*text, ' ', rest - *text) : NULL;

    if (space && space > *text)
        rest = copy_safely(&line, *text, space, width);
    *text = rest + strspn(rest, " ");
    return line;
}

void pm_text_paragraph(FILE *out, int indent, const char *format, ...)
{
    char *whole;
    va_list arguments;

    va_start(arguments, format);
    if (vasprintf(&whole, format, arguments) < 0)
        whole = NULL;
    va_end(arguments);
    for (const char *text = whole; text && *text;)
        fprintf(out, "%*s%s\n", indent, "",
                pm_text_next_line(&text, PM_TEXT_COLUMNS - indent).text);
    free(whole);
}

/* format.js takes the same steps, and tests/web/test_agreement.py compares the two. */
struct pm_word pm_text_number(enum pm_quantity quantity, double number)
{
    static const struct unit {
        enum pm_quantity quantity;
        int decimals;
        double from, factor;
        const char *name;
    } units[] = {
#include "reporter/base/units.def"
    };
    enum { LARGEST = 999999 };
    const struct unit *unit = units;
    struct pm_word word = {"-"};

    if (!isfinite(number))
        return word;
    while (unit->quantity != quantity || fabs(number) < unit->from)
        unit++;
    double size = fabs(number) * unit->factor;
    int decimals = unit->decimals >= 0 ? unit->decimals : (size < 99.95) + (size < 9.995);
    const char *sign = number < 0 ? "-" : size >= LARGEST + 0.5 ? ">" : "";

    /* Halves go up, as they do for a band. printf alone would round 0.595 down. */
    size = fmin(LARGEST, round(size * pow(10, decimals)) / pow(10, decimals));
    if (*unit->name == '<')
        snprintf(word.text, sizeof word.text, "%s", unit->name);
    else if (!*unit->name && size >= 1000)
        snprintf(word.text, sizeof word.text, "%s%d,%03d", sign, (int)size / 1000,
                 (int)size % 1000);
    else
        snprintf(word.text, sizeof word.text, "%s%.*f%s", sign, decimals, size, unit->name);
    return word;
}

struct pm_word pm_text_date(double unix_seconds, enum pm_date_form form)
{
    time_t whole = isnan(unix_seconds) ? 0 : unix_seconds;
    struct pm_word word;
    struct tm local;

    if (isnan(unix_seconds) || !localtime_r(&whole, &local) ||
        !strftime(word.text, sizeof word.text,
                  form == PM_DATE_ISO      ? "%FT%T"
                  : form == PM_DATE_SPACED ? "%Y %m %d %T"
                                           : "%F %T %Z",
                  &local))
        word.text[0] = '\0';
    return word;
}

struct pm_word pm_text_amount(double count, const char *noun)
{
    struct pm_word word;

    snprintf(word.text, sizeof word.text, "%s %s%s", pm_text_count(count).text, noun,
             count == 1 ? "" : "s");
    return word;
}

struct pm_phrase pm_text_bar(struct pm_style style, double share, int width)
{
    struct pm_phrase bar = {""};
    char *end = bar.text;
    long filled = share > 0 ? lround(fmin(share, 1) * width) : 0;

    for (int i = 0; i < width && end < bar.text + sizeof bar.text - 4; i++)
        end = stpcpy(end, i < filled ? (style.unicode ? "█" : "#") : (style.unicode ? "░" : "."));
    return bar;
}

const char *pm_text_level(struct pm_style style, double share)
{
    static const char *const levels[2][8] = {{"_", ".", ":", "-", "=", "+", "*", "#"},
                                             {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};

    return levels[style.unicode][(int)fmin(7, fmax(0, share) * 8)];
}

const char *pm_text_color(struct pm_style style, const char *word)
{
    static const char *const colors[][2] = {{"good", "\033[32m"},      {"fair", "\033[33m"},
                                            {"poor", "\033[31m"},      {"bold", "\033[1m"},
                                            {"dim", "\033[2m"},        {"reverse", "\033[7m"},
                                            {"alert", "\033[1;37;41m"}};

    if (!style.color || !word)
        return "";
    for (size_t i = 0; i < sizeof colors / sizeof *colors; i++)
        if (strcmp(word, colors[i][0]) == 0)
            return colors[i][1];
    return "\033[0m";
}
