/* Completes the report of a run, and puts it where it was asked for. */
#ifndef PM_DELIVER_H
#define PM_DELIVER_H

#include "reporter/finish/pages.h"

struct pm_delivery {
    const char *output;   /* with %j, %s, %h and %p; NULL or empty for none */
    const char *handover; /* a folder; NULL or empty for none */
    bool box;             /* unless the settings or the kind of run say otherwise */
    json_t *written;      /* for `popmeter run`: how often each path has been used. Else NULL */
    double trace_seconds; /* that converting a trace may take */
};

/* Warns of what fails, and does the rest. Returns -1 if the report could not be handed over. */
int pm_deliver(const struct pm_run *run, const struct pm_delivery *delivery);

#endif
