#include "reporter/view/frame.h"

#include <stdarg.h>
#include <string.h>

static void rule(const struct pm_frame *frame, int width)
{
    for (int i = 0; i < width; i++)
        fputs(frame->style.unicode ? "─" : "-", frame->out);
}

void pm_frame_open(struct pm_frame *frame, const char *left, const char *right)
{
    struct pm_phrase end = pm_text_fit(right, PM_FRAME_INSIDE / 2);
    int end_width = *end.text ? pm_text_width(end.text) + 2 : 0;
    struct pm_phrase start = pm_text_fit(left, PM_FRAME_INSIDE - 3 - end_width);

    fprintf(frame->out, "%s %s%s%s ", frame->style.unicode ? "┌─" : "+-",
            pm_text_color(frame->style, "bold"), start.text, pm_text_color(frame->style, ""));
    rule(frame, PM_FRAME_INSIDE - 2 - pm_text_width(start.text) - end_width);
    if (end_width)
        fprintf(frame->out, " %s ", end.text);
    fputs(frame->style.unicode ? "─┐\n" : "-+\n", frame->out);
    frame->lines = 1;
}

void pm_frame_close(struct pm_frame *frame)
{
    fputs(frame->style.unicode ? "└" : "+", frame->out);
    rule(frame, PM_TEXT_COLUMNS - 2);
    fputs(frame->style.unicode ? "┘\n" : "+\n", frame->out);
    frame->lines++;
}

void pm_frame_line(struct pm_frame *frame, const char *format, ...)
{
    const char *edge = frame->style.unicode ? "│" : "|";
    char text[4096];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    int slack = PM_FRAME_INSIDE - pm_text_width(text);
    for (const char *color = text; (color = strchr(color, '\033')); color++)
        slack += strcspn(color, "m") + 1;
    fprintf(frame->out, "%s %s%*s %s\n", edge, text, slack > 0 ? slack : 0, "", edge);
    frame->lines++;
}

void pm_frame_paragraph(struct pm_frame *frame, const char *color, const char *lead,
                        const char *text)
{
    int indent = pm_text_width(lead);

    for (; *text; lead = "")
        pm_frame_line(frame, "%s%-*s%s%s", *color ? pm_text_color(frame->style, color) : "", indent,
                      lead, pm_text_next_line(&text, PM_FRAME_INSIDE - indent).text,
                      *color ? pm_text_color(frame->style, "") : "");
}
