/* The full-screen view, with its keys. */
#ifndef PM_SCREEN_H
#define PM_SCREEN_H

#include "reporter/top/source.h"
#include "reporter/top/view.h"

/* Shows snapshots until the user quits, a signal asks for the end or the job ends. The terminal is
 * left as it was found. */
int pm_screen_run(struct pm_source *source, struct pm_view *view, struct pm_error *error);

/* The width of the terminal on standard output, or the usual one. */
int pm_screen_width(void);

#endif
