/* The monitor's private twin of one of the program's communicators, so that nothing a collect sends
 * can match a message or a collective of the program's. */
#ifndef PM_CHANNEL_H
#define PM_CHANNEL_H

#include "lib/monitor/library.h"
#include "lib/monitor/regions/tally.h"

#pragma GCC visibility push(hidden)

struct pm_channel;

/* The channel of `comm`, which is read as the flags of popmeter_collect_with say. The first call
 * for a communicator is a collective on it. Returns an enum popmeter_code. */
int pm_channel_open(intptr_t comm, int flags, const struct pm_channel **channel);

int pm_channel_rank(const struct pm_channel *channel);

/* Collective. Turns each rank's tally into that of all. Returns an enum popmeter_code. */
int pm_channel_merge(const struct pm_channel *channel, struct pm_tally *tally);

/* Gives everything back to MPI, before it is finalized. */
void pm_channels_close(void);

#pragma GCC visibility pop

#endif
