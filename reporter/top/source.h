/* A series of snapshots, of this node or of all the nodes of a job. */
#ifndef PM_SOURCE_H
#define PM_SOURCE_H

#include <jansson.h>

#include "reporter/base/error.h"

struct pm_source;

struct pm_source_options {
    const char *command;             /* of popmeter, that runs on each node; NULL for "top" */
    const char *job;                 /* ID or ID.STEP; NULL for this node */
    int components;                  /* on a node: how many ids, from that one on, the job has */
    const char *page_dir;            /* NULL for the default */
    const char *run_dir;             /* the plugin's; NULL for no GPUs */
    double first_interval, interval; /* seconds */
};

struct pm_source *pm_source_create(const struct pm_source_options *options, struct pm_error *error);
void pm_source_destroy(struct pm_source *source);

enum pm_source_event {
    PM_SOURCE_FAILED = -1,
    PM_SOURCE_SNAPSHOT, /* a snapshot, which the caller owns */
    PM_SOURCE_READABLE, /* one of the caller's descriptors is readable */
    PM_SOURCE_ENDED,    /* the job has ended */
};

/* Waits for the next snapshot, or for one of two descriptors, each of which may be -1. */
enum pm_source_event pm_source_wait(struct pm_source *source, const int descriptors[2],
                                    json_t **snapshot, struct pm_error *error);

/* What runs on each node of a job: sends this node's figures to standard output, until standard
 * input ends. */
int pm_source_feed(const struct pm_source_options *options, struct pm_error *error);

#endif
