/* Measures the outermost parallel regions of the thread that initialized MPI, for any runtime.
 *
 * Each thread adds up the time that it works, outside MPI, in a cache line of its own. The leading
 * thread adds up the time "offered": its useful time multiplied by the team's size. The difference
 * is waiting. So time in the runtime needs no event, and threads share no memory while they work.
 */
#ifndef PM_TEAM_H
#define PM_TEAM_H

#include <stdbool.h>

enum pm_team_state {
    PM_OUTSIDE, /* of a measured team, or in a region nested in it */
    PM_WORKING,
    PM_WAITING,
};

/* Before a parallel region starts. If it is to be measured, the calling thread now leads it. */
bool pm_team_begin(void);

/* On the leading thread, once all have ended. Does nothing on any other. */
void pm_team_end(void);

/* Thread `number` of the `size` in a measured region starts to work. A team of one is measured no
 * further, so that a region within it can be. */
void pm_team_join(unsigned number, unsigned size);

/* The calling thread's. */
enum pm_team_state pm_team_activity(void);

/* For a thread that has joined. Returns what it did before. */
enum pm_team_state pm_team_switch(enum pm_team_state activity);

/* Around a wait, on any thread: pass on what the first returns. After a barrier all work so far has
 * been counted, so the page is updated there too, for regions that last the whole run. */
bool pm_team_wait(void);
void pm_team_resume(bool waited);
void pm_team_pass_barrier(bool waited);

/* The same for a lock, which goes untimed while the thread takes locks too often for that to be
 * cheap. */
bool pm_team_wait_for_lock(void);
void pm_team_resume_with_lock(bool waited);

/* Around a nested region, all of which is the work of the thread that opens it. */
enum pm_team_state pm_team_suspend(void);
void pm_team_restore(enum pm_team_state activity);

#endif
