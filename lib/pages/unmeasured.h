/* Notes of the MPI runs that could not be measured, for the job's record.
 *
 * Each is a symbolic link in the job's hand-over folder, whose target is the reason. Unlike a file,
 * a link does not count against `ulimit -f`, and root can read it without opening anything. */
#ifndef PM_UNMEASURED_H
#define PM_UNMEASURED_H

#include <stdbool.h>

/* A node notes no more runs of one job than this. */
enum { PM_UNMEASURED_MAX = 1000, PM_REASON_SIZE = 256 };

/* `reason` continues "because". */
void pm_unmeasured_note(const char *job_dir, const char *reason);

/* Reads this node's note with that number, from 0, in the folder `job_dir` relative to the
 * descriptor `base`. False after the last. */
bool pm_unmeasured_read(int base, const char *job_dir, int number, char reason[PM_REASON_SIZE]);

#endif
