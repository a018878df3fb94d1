#include "reporter/top/canvas.h"

#include <stdarg.h>

bool pm_canvas_is_visible(const struct pm_canvas *canvas)
{
    return canvas->line >= canvas->first && canvas->line - canvas->first < canvas->height;
}

void pm_canvas_put(struct pm_canvas *canvas, const char *color, const char *format, ...)
{
    char text[2048];
    va_list arguments;

    if (!pm_canvas_is_visible(canvas) || canvas->column >= canvas->width)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    struct pm_phrase fitted = pm_text_fit(text, canvas->width - canvas->column);
    fprintf(canvas->out, "%s%s%s", pm_text_color(canvas->style, color), fitted.text,
            color ? pm_text_color(canvas->style, "") : "");
    canvas->column += pm_text_width(fitted.text);
}

void pm_canvas_move(struct pm_canvas *canvas, int column)
{
    column = column < canvas->width ? column : canvas->width;
    if (column > canvas->column)
        pm_canvas_put(canvas, NULL, "%*s", column - canvas->column, "");
}

void pm_canvas_end_line(struct pm_canvas *canvas)
{
    if (pm_canvas_is_visible(canvas))
        fputs(canvas->line_end, canvas->out);
    canvas->line++;
    canvas->column = 0;
}

void pm_canvas_paragraph(struct pm_canvas *canvas, const char *color, const char *text)
{
    while (*text) {
        pm_canvas_put(canvas, color, "%s", pm_text_next_line(&text, canvas->width).text);
        pm_canvas_end_line(canvas);
    }
}
