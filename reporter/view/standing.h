/* Where the ranks of an unfinished run stand, in words. */
#ifndef PM_VIEW_STANDING_H
#define PM_VIEW_STANDING_H

#include "reporter/report/standing.h"

/* A row of pm_standing_of within `width` columns: "ranks 0-1,3 in MPI_Allreduce for 61.5 s". */
struct pm_phrase pm_standing_phrase(const json_t *row, int width);

#endif
