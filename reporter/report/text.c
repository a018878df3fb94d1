#include "reporter/report/text.h"

#include <ctype.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>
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
    /* Batch jobs often have no locale at all, and their logs are read as UTF-8: keep names whole.
     */
    if (!style.unicode)
        setlocale(LC_CTYPE, !locale || strcmp(locale, "C") == 0 ? "C.UTF-8" : "C");
    return style;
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
    int length = 0;

    while (isascii(name[length]) && (isalnum(name[length]) || name[length] == '_'))
        length++;
    return length && strncmp(name + length, "::", 2) == 0 ? length + 2 : 0;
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

void pm_text_paragraph(FILE *out, int indent, const char *text)
{
    while (*text)
        fprintf(out, "%*s%s\n", indent, "",
                pm_text_next_line(&text, PM_TEXT_COLUMNS - indent).text);
}

static struct pm_word with_unit(double number, const char *unit)
{
    struct pm_word word = {"-"};
    double size = fabs(number);

    if (size >= 1e6)
        snprintf(word.text, sizeof word.text, "%.1e%s", number, unit);
    else if (!isnan(number))
        snprintf(word.text, sizeof word.text, "%.*f%s",
                 size >= 99.95 || size == 0 ? 0 : 1 + (size < 9.995), number, unit);
    return word;
}

struct pm_word pm_text_seconds(double seconds)
{
    double size = fabs(seconds);

    if (size >= 7200)
        return with_unit(seconds / 3600, " h");
    if (size >= 600)
        return with_unit(seconds / 60, " min");
    if (size >= 0.9995 || size == 0)
        return with_unit(seconds, " s");
    if (size >= 0.9995e-3)
        return with_unit(seconds * 1e3, " ms");
    return size >= 0.9995e-6 ? with_unit(seconds * 1e6, " us") : with_unit(seconds * 1e9, " ns");
}

struct pm_word pm_text_bytes(double bytes)
{
    static const char *const units[] = {" KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    struct pm_word word;
    int unit = 0;

    if (fabs(bytes) < 1024) {
        snprintf(word.text, sizeof word.text, "%.0f B", bytes);
        return word;
    }
    for (bytes /= 1024; fabs(bytes) >= 1023.5 && unit < 5; unit++)
        bytes /= 1024;
    return with_unit(bytes, units[unit]);
}

struct pm_word pm_text_count(double count)
{
    struct pm_word word;

    if (!(count >= 0 && count < 999999.5))
        return count >= 999.5e9   ? with_unit(count / 1e12, " T")
               : count >= 999.5e6 ? with_unit(count / 1e9, " G")
                                  : with_unit(count / 1e6, " M");
    long whole = lround(count);
    if (whole < 1000)
        snprintf(word.text, sizeof word.text, "%ld", whole);
    else
        snprintf(word.text, sizeof word.text, "%ld,%03ld", whole / 1000, whole % 1000);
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

struct pm_word pm_text_percent(double share)
{
    struct pm_word word = {"-"};

    if (share > 0 && share < 0.0005)
        return (struct pm_word){"<0.1%"};
    if (isfinite(share))
        snprintf(word.text, sizeof word.text, "%.*f%%", share > 0 && share < 0.0995, 100 * share);
    return word;
}

struct pm_word pm_text_figure(double number)
{
    struct pm_word word;

    if (number >= 999.5)
        return pm_text_count(number);
    if (!(number > 0 && number < 0.1))
        return with_unit(number, "");
    if (number < 1e-6)
        return (struct pm_word){"<0.000001"};
    snprintf(word.text, sizeof word.text, "%.*f", 1 - (int)floor(log10(number)), number);
    return word;
}

struct pm_word pm_text_efficiency(double share)
{
    struct pm_word word = {"-"};

    if (isfinite(share))
        snprintf(word.text, sizeof word.text, "%.2f", share);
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

const char *pm_text_color(struct pm_style style, const char *word)
{
    static const char *const colors[][2] = {{"good", "\033[32m"},      {"fair", "\033[33m"},
                                            {"poor", "\033[31m"},      {"bold", "\033[1m"},
                                            {"dim", "\033[2m"},        {"reverse", "\033[7m"},
                                            {"alert", "\033[1;37;41m"}};

    if (!style.color)
        return "";
    for (size_t i = 0; i < sizeof colors / sizeof *colors; i++)
        if (strcmp(word, colors[i][0]) == 0)
            return colors[i][1];
    return "\033[0m";
}
