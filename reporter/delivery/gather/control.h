/* How a supervisor starts and ends popmeter-gather. The plugin links this, so it uses only libc.
 *
 * The gatherer's standard input is a socket to its supervisor. It sends the value of
 * POPMETER_SUPERVISOR there, and ends once the supervisor has shut its side and no node is left. */
#ifndef PM_GATHER_CONTROL_H
#define PM_GATHER_CONTROL_H

#include <sys/types.h>

#include "lib/model/supervisor.h"
#include "reporter/base/error.h"

/* One-byte messages to the gatherer. */
enum {
    PM_CONTROL_STDERR = 'e',  /* comes with the descriptor that boxes are to be printed on */
    PM_CONTROL_LINGER = 'l',  /* the job has failed, so its other nodes may report after its end */
    PM_CONTROL_UTF8 = 'u',    /* the job's locale is UTF-8 */
    PM_CONTROL_JOB_BOX = 'j', /* the job is to get a box; see tally.h */
    /* Comes with a file that holds the first node's record, once the script has ended. The gatherer
     * sends the same byte back when it has printed the box, or put that off. */
    PM_CONTROL_RECORD = 'r',
};

/* A batch step's gatherer also stays until the pipe on this descriptor has no writer. */
enum { PM_CONTROL_STEPS_FD = 3 };

int pm_control_pair(int ends[2], struct pm_error *error);

/* Starts `program` as a gatherer of `kind`, with this process's output. Returns its pid, and gives
 * the supervisor's end of the socket. */
pid_t pm_control_spawn(const char *program, const char *kind, int *control, struct pm_error *error);

/* Waits a few seconds for the value of POPMETER_SUPERVISOR. On failure that is `kind` alone. */
int pm_control_read(int control, const char *kind, char supervisor[PM_SUPERVISOR_SIZE],
                    struct pm_error *error);

/* Sends one byte, with a descriptor unless `fd` is -1. It never waits and raises no signal. */
void pm_control_send(int socket, char byte, int fd);

/* Takes such a message; with MSG_PEEK in `flags` it stays for others. Returns the byte, 0 at the
 * end, or -1 if there is none. `fd` is -1 if no descriptor came. */
int pm_control_receive(int socket, int flags, int *fd);

#endif
