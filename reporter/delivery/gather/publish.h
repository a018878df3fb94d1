/* Shows the user a finished report: the box on stderr, and the file of POPMETER_OUTPUT. The
 * gatherer does so through a pm_publisher. A node without one calls pm_output_* itself. */
#ifndef PM_GATHER_PUBLISH_H
#define PM_GATHER_PUBLISH_H

#include <jansson.h>

#include "reporter/delivery/gather/message.h"

struct pm_publisher {
    bool is_popmeter_run; /* only then does it write files and convert traces */
    json_t *used;         /* by path: [the highest number given, whether the plain name is taken] */
    struct pm_traced *traced;
};

/* Takes a REPORT message. If `path` is not NULL it remembers the run's file, for the caller to
 * free, so that a fuller report of the same run replaces the earlier one. */
void pm_publish(struct pm_publisher *publisher, const struct pm_message *message, char **path);

/* Converts and publishes the traced runs. They wait for this so as not to disturb later runs. */
void pm_publisher_close(struct pm_publisher *publisher);

/* report.json becomes report.TAG.json. */
char *pm_output_tagged(const char *path, const char *tag);

/* Whether several reports can go to the path without replacing each other. */
bool pm_output_is_stream(const char *path);

/* Warns on failure. */
void pm_output_write(const json_t *report, const char *path);

void pm_output_box(const json_t *report);

#endif
