/* The advice inside a box. */
#ifndef PM_FINDINGS_H
#define PM_FINDINGS_H

#include <jansson.h>

#include "reporter/view/frame.h"

/* Findings after the first shrink to their titles if the box would grow past `height` lines. */
void pm_findings_print(struct pm_frame *frame, const json_t *advice, int height);

#endif
