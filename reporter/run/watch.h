/* Looks after the pages of the runs below one `popmeter run` on this node. */
#ifndef PM_WATCH_H
#define PM_WATCH_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct pm_supervisor {
    uint64_t id;
    int events; /* readable when pm_supervisor_notice has work; -1 if nothing can be watched */
    int lock, root_watch;
    bool saw_run; /* any of this user, on this node */
    char root[PATH_MAX];
    char **folders; /* by watch descriptor */
    int folder_room;
};

/* Announces itself, so that ranks leave their reports to it. If that fails they write them. */
void pm_supervisor_start(struct pm_supervisor *supervisor);

/* Stamps the pages of ranks that have just died with the time. */
void pm_supervisor_notice(struct pm_supervisor *supervisor);

void pm_supervisor_stop(struct pm_supervisor *supervisor);

#endif
