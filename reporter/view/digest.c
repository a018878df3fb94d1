#include "reporter/view/digest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/base/json.h"
#include "reporter/base/text.h"
#include "reporter/base/url.h"

enum { DAY = 86400, WEEK = 7 * DAY, CELLS = 4 };

struct letter {
    FILE *out;
    bool as_html;
};

static void put_escaped(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc((unsigned char)*text < ' ' ? '?' : *text, out);
    }
}

static void put_element(const struct letter *letter, const char *tag, const char *text)
{
    if (letter->as_html) {
        fprintf(letter->out, "<%s>", tag);
        put_escaped(letter->out, text);
        fprintf(letter->out, "</%s>\n", tag);
    } else {
        fputs(strcmp(tag, "h2") == 0 ? "\n" : "", letter->out);
        pm_text_paragraph(letter->out, *tag == 'h' ? 0 : 2, "%s", text);
    }
}

static void put_link(const struct letter *letter, const char *label, const char *address)
{
    if (!address || (strncmp(address, "http://", 7) != 0 && strncmp(address, "https://", 8) != 0))
        return;
    if (!letter->as_html) {
        fprintf(letter->out, "  %s: %s\n", label, pm_text_fit(address, 1000).text);
        return;
    }
    fputs("<p><a href=\"", letter->out);
    put_escaped(letter->out, address);
    fprintf(letter->out, "\">%s</a></p>\n", label);
}

/* The first cell is text, and the others are figures. `cells` is NULL after the last row. */
static void put_row(const struct letter *letter, bool is_heading, const char *const *cells)
{
    FILE *out = letter->out;

    if (!letter->as_html) {
        for (int i = 0; cells && i < CELLS && cells[i]; i++)
            fprintf(out, i ? " %14s" : "  %s", i ? cells[i] : pm_text_pad(cells[0], 30).text);
        fputs(cells ? "\n" : "", out);
        return;
    }
    fputs(!cells ? "</table>" : is_heading ? "<table cellpadding=\"6\"><tr>" : "<tr>", out);
    for (int i = 0; cells && i < CELLS && cells[i]; i++) {
        fprintf(out, "<t%c align=\"%s\">", is_heading ? 'h' : 'd', i ? "right" : "left");
        put_escaped(out, cells[i]);
        fprintf(out, "</t%c>", is_heading ? 'h' : 'd');
    }
    fputs(cells ? "</tr>\n" : "\n", out);
}

/* The date on which most of the 24 hours from `second` lie. */
static struct pm_phrase day_of(double second)
{
    return pm_text_format("%.10s", pm_text_date(second + DAY / 2.0, PM_DATE_ISO).text);
}

static struct pm_word hours_in(const json_t *row, const char *key)
{
    return pm_text_figure(pm_json_number(row, key));
}

static struct pm_word share_in(const json_t *row, const char *key)
{
    return pm_text_percent(pm_json_number(row, key));
}

static void put_classes(const struct letter *letter, const json_t *digest, const json_t *week)
{
    json_t *row;
    size_t index;

    put_element(letter, "p",
                pm_text_format("%s lost %s of %s core-hours; %s of the hours were useful.",
                               pm_text_amount(pm_json_number(week, "jobs"), "job").text,
                               hours_in(week, "core_hours_lost").text,
                               hours_in(week, "core_hours").text, share_in(week, "efficiency").text)
                    .text);
    if (pm_json_number(week, "gpu_efficiency") >= 0)
        put_element(letter, "p",
                    pm_text_format("They lost %s GPU-hours and used %s, which is %s.",
                                   hours_in(week, "gpu_hours_lost").text,
                                   hours_in(week, "gpu_hours_used").text,
                                   share_in(week, "gpu_efficiency").text)
                        .text);
    fputs("\n", letter->out);
    put_row(letter, true, (const char *[]){"Where the hours went", "Core-hours", "Share", NULL});
    json_array_foreach(json_object_get(digest, "classes"), index, row)
    {
        if (pm_json_number(row, "share") >= 0.0005)
            put_row(letter, false,
                    (const char *[]){pm_json_text(row, "label"), hours_in(row, "core_hours").text,
                                     share_in(row, "share").text, NULL});
    }
    put_row(letter, false, NULL);
}

static void put_change(const struct letter *letter, const json_t *change)
{
    const json_t *advice = json_object_get(change, "advice");

    put_element(letter, "h2", "The one change that would save the most");
    if (!json_is_object(change)) {
        put_element(letter, "p", "No finding has cost any hours this week.");
        return;
    }
    put_element(letter, "p",
                pm_text_format("%s: %s core-hours, in %s.",
                               pm_json_text_or(change, "label", "A finding"),
                               hours_in(change, "core_hours").text,
                               pm_text_amount(pm_json_number(change, "jobs"), "job").text)
                    .text);
    if (!advice)
        return;
    put_element(letter, "p",
                pm_text_format("%s%s%s %s", pm_json_text(change, "job.id") ? "Job " : "",
                               pm_json_text_or(change, "job.id", "A run"), " is the costliest.",
                               pm_json_text_or(advice, "evidence", ""))
                    .text);
    put_element(letter, "p",
                pm_text_format("Next: %s", pm_json_text_or(advice, "next_step", "")).text);
    put_link(letter, "That job", pm_json_text(change, "url"));
}

static void put_trend(const struct letter *letter, const json_t *weeks)
{
    size_t count = json_array_size(weeks);
    const json_t *week = json_array_get(weeks, count - 1), *last = json_array_get(weeks, count - 2);
    double now = round(100 * pm_json_number(week, "efficiency"));
    double before = round(100 * pm_json_number(last, "efficiency"));

    put_element(letter, "h2", "The trend");
    if (!isnan(now - before))
        put_element(
            letter, "p",
            now == before
                ? "The useful share is as in the week before."
                : pm_text_format("The useful share %s from %.0f%% in the week before to %.0f%%.",
                                 now > before ? "rose" : "fell", before, now)
                      .text);
    fputs("\n", letter->out);
    put_row(letter, true, (const char *[]){"Week from", "Core-hours", "Lost", "Useful"});
    for (size_t i = 0; i < count; i++) {
        week = json_array_get(weeks, i);
        put_row(letter, false,
                (const char *[]){day_of(pm_json_number(week, "start_unix_s")).text,
                                 hours_in(week, "core_hours").text,
                                 hours_in(week, "core_hours_lost").text,
                                 share_in(week, "efficiency").text});
    }
    put_row(letter, false, NULL);
}

static void put_jobs(const struct letter *letter, const json_t *jobs)
{
    json_t *job;
    size_t index;

    put_element(letter, "h2", "The jobs that lost the most");
    put_row(letter, true, (const char *[]){"Job", "Core-hours", "Lost", "Useful"});
    json_array_foreach((json_t *)jobs, index, job) put_row(
        letter, false,
        (const char *[]){pm_text_format("%s %s", pm_json_text_or(job, "job.id", "-"),
                                        pm_json_text_or(job, "job.name",
                                                        pm_json_text_or(job, "application", "")))
                             .text,
                         hours_in(job, "core_hours").text, hours_in(job, "core_hours_lost").text,
                         share_in(job, "efficiency").text});
    put_row(letter, false, NULL);
}

void pm_digest_print(FILE *out, const json_t *digest, const char *portal, bool as_html)
{
    const struct letter letter = {out, as_html};
    const json_t *weeks = json_object_get(digest, "weeks");
    const json_t *week = json_array_get(weeks, json_array_size(weeks) - 1);
    const char *kind = pm_json_text(digest, "kind"), *name = pm_json_text(digest, "name");
    double start = pm_json_number(week, "start_unix_s");
    struct pm_phrase from = day_of(start), to = day_of(start + WEEK - DAY);
    struct pm_phrase title =
        pm_text_format("The week of %s %s, %s to %s", kind, name, from.text, to.text);

    pm_text_style(out);
    if (as_html) {
        fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n", out);
        put_element(&letter, "title", title.text);
        fputs("</head><body style=\"font-family: sans-serif; max-width: 42em\">\n", out);
    }
    put_element(&letter, "h1", title.text);
    if (pm_json_number(week, "jobs") > 0) {
        put_classes(&letter, digest, week);
        put_change(&letter, json_object_get(digest, "change"));
        put_trend(&letter, weeks);
        put_jobs(&letter, json_object_get(digest, "jobs"));
        size_t length = portal ? strlen(portal) : 0;
        char *address =
            length ? pm_url_build(
                         pm_text_format("%s%s", portal, portal[length - 1] == '/' ? "" : "/").text,
                         kind, name, "from", from.text, "to", to.text, NULL)
                   : NULL;
        put_link(&letter, "All jobs of the week", address);
        free(address);
    } else {
        put_element(&letter, "p", "No job began in this week.");
    }
    fputs(as_html ? "</body></html>\n" : "", out);
}
