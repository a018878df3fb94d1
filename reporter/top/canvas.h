/* Lines that are cut to a width, of which only those in a window are kept. */
#ifndef PM_CANVAS_H
#define PM_CANVAS_H

#include <stddef.h>

#include "reporter/base/text.h"

enum { PM_CANVAS_WIDTH_MAX = 300 };

struct pm_canvas {
    FILE *out;
    struct pm_style style;
    int width;
    size_t first, height; /* the window */
    const char *line_end;

    size_t line; /* where the next text goes */
    int column;
};

/* Any text, made safe. `color` is a word for pm_text_color, or NULL. */
void pm_canvas_put(struct pm_canvas *canvas, const char *color, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Moves right to `column`, unless it is past there already. */
void pm_canvas_move(struct pm_canvas *canvas, int column);

void pm_canvas_end_line(struct pm_canvas *canvas);

/* Whole lines of wrapped text. */
void pm_canvas_paragraph(struct pm_canvas *canvas, const char *color, const char *text);

/* Whether the present line is in the window, so that it is worth composing. */
bool pm_canvas_is_visible(const struct pm_canvas *canvas);

#endif
