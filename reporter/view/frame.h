/* A frame of PM_TEXT_COLUMNS around lines of text. */
#ifndef PM_FRAME_H
#define PM_FRAME_H

#include "reporter/base/text.h"

enum { PM_FRAME_INSIDE = PM_TEXT_COLUMNS - 4 };

struct pm_frame {
    FILE *out;
    struct pm_style style;
    int lines; /* printed so far */
};

/* The top edge, with a title at each end. */
void pm_frame_open(struct pm_frame *frame, const char *left, const char *right);
void pm_frame_close(struct pm_frame *frame);

/* One line, which may hold colors. The caller has made it safe and no wider than the inside. */
void pm_frame_line(struct pm_frame *frame, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Any text, wrapped, after `lead`; further lines are indented as far. `color` is a word for
 * pm_text_color. */
void pm_frame_paragraph(struct pm_frame *frame, const char *color, const char *lead,
                        const char *text);

#endif
