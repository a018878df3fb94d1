/* Text for a terminal or a job's log. Widths are terminal columns. */
#ifndef PM_TEXT_H
#define PM_TEXT_H

#include <stdbool.h>
#include <stdio.h>

enum { PM_TEXT_COLUMNS = 80 };

struct pm_style {
    bool color;   /* the stream is a terminal, and NO_COLOR is not set */
    bool unicode; /* lines and bars may use more than ASCII */
};

/* Sets LC_CTYPE, which the functions below need for any text that is not ASCII. */
struct pm_style pm_text_style(FILE *out);

/* Returned by value, for use as in printf("%s", pm_text_seconds(t).text). */
struct pm_word {
    char text[32];
};
struct pm_phrase {
    char text[1024];
};

/* As sprintf. Text that is too long is cut at the end of a character. */
struct pm_phrase pm_text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The width of `text` once it is made safe. */
int pm_text_width(const char *text);

/* UTF-8 `text` made safe, with "?" for each character that would control the terminal, and cut to
 * `width` with "..." if it is wider. The second also pads it with spaces to exactly `width`. */
struct pm_phrase pm_text_fit(const char *text, int width);
struct pm_phrase pm_text_pad(const char *text, int width);

/* As pm_text_fit, but a C++ or Fortran name loses its outer scopes before its end. */
struct pm_phrase pm_text_fit_name(const char *text, int width);

/* The length of the "scope::" that a name starts with, or 0. */
int pm_text_scope_length(const char *name);

/* The next line of `*text`, made safe and broken at a space if possible. Moves `*text` past it. */
struct pm_phrase pm_text_next_line(const char **text, int width);

/* As fprintf, but made safe and wrapped to PM_TEXT_COLUMNS, each line after `indent` spaces. */
void pm_text_paragraph(FILE *out, int indent, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A number in about three digits, with the unit that units.def gives it. NAN gives "-". */
enum pm_quantity {
    PM_AS_SECONDS,
    PM_AS_BYTES,
    PM_AS_COUNT,
    PM_AS_PERCENT,
    PM_AS_FIGURE,
    PM_AS_EFFICIENCY
};
struct pm_word pm_text_number(enum pm_quantity quantity, double number);

#define pm_text_seconds(seconds) pm_text_number(PM_AS_SECONDS, seconds)   /* 12.3 us, 3.10 h */
#define pm_text_bytes(bytes) pm_text_number(PM_AS_BYTES, bytes)           /* 320 B, 1.50 MiB */
#define pm_text_count(count) pm_text_number(PM_AS_COUNT, count)           /* 80, 12,345, 1.23 M */
#define pm_text_percent(share) pm_text_number(PM_AS_PERCENT, share)       /* 0.4%, 40% */
#define pm_text_figure(number) pm_text_number(PM_AS_FIGURE, number)       /* 0.00031, 1.25, 1,234 */
#define pm_text_efficiency(share) pm_text_number(PM_AS_EFFICIENCY, share) /* 0.60 */

/* Local time, or nothing for NAN. */
enum pm_date_form {
    PM_DATE_READABLE, /* 2026-12-25 17:00:00 UTC */
    PM_DATE_ISO,      /* 2026-12-25T17:00:00 */
    PM_DATE_SPACED,   /* 2026 12 25 17:00:00 */
};
struct pm_word pm_text_date(double unix_seconds, enum pm_date_form form);

/* "1 rank", "2,048 ranks". */
struct pm_word pm_text_amount(double count, const char *noun);

/* A bar of `width` columns that is filled to `share`. */
struct pm_phrase pm_text_bar(struct pm_style style, double share, int width);

/* One column that is filled from below to `share`. */
const char *pm_text_level(struct pm_style style, double share);

/* The escape sequence for a band's word or for "bold", "dim", "reverse" or "alert"; for "", the
 * one that ends them. Empty for NULL, and without color. */
const char *pm_text_color(struct pm_style style, const char *word);

#endif
