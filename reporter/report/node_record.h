/* What one node knows of a job: the CPU time, memory and GPUs that it used there. The record of the
 * job's first node also has "slurm", which tells what was allocated and how the job ended.
 *
 * $defs.node_record in schema.json describes the keys. Thread-safe. */
#ifndef PM_NODE_RECORD_H
#define PM_NODE_RECORD_H

#include <jansson.h>

#include "reporter/base/error.h"

enum { PM_NODE_RECORD_SCHEMA = 1, PM_NODE_RECORD_BYTES_MAX = 128 << 10 };

/* Reads and validates a record. */
json_t *pm_node_record_parse(const char *bytes, size_t size, struct pm_error *error);

int pm_node_record_validate(const json_t *record, struct pm_error *error);

/* Adds to a list of the MPI runs that were not measured. Past a few reasons, the rest share a row.
 */
void pm_unmeasured_add(json_t *rows, const char *reason, double runs);

#endif
