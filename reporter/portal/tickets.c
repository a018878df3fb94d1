#include "reporter/portal/tickets.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "reporter/base/seconds.h"

enum { TICKETS_MAX = 8192, TICKETS_PER_USER = 16 };

static struct ticket {
    double expires; /* on CLOCK_BOOTTIME, so that tickets also age while a laptop sleeps */
    enum pm_ticket_kind kind;
    char token[PM_SECRET_RANDOM], user[PM_USER_MAX];
} tickets[TICKETS_MAX];
static int used;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct ticket *choose_slot(enum pm_ticket_kind kind, const char *user, double now)
{
    struct ticket *oldest = tickets, *oldest_own = NULL;
    int own = 0;

    for (struct ticket *ticket = tickets; ticket < tickets + used; ticket++) {
        if (ticket->expires < oldest->expires)
            oldest = ticket;
        if (ticket->expires <= now || ticket->kind != kind || strcmp(ticket->user, user) != 0)
            continue;
        own++;
        if (!oldest_own || ticket->expires < oldest_own->expires)
            oldest_own = ticket;
    }
    if (own >= TICKETS_PER_USER)
        return oldest_own;
    if (used == TICKETS_MAX || (used > 0 && oldest->expires <= now))
        return oldest;
    return &tickets[used++];
}

int pm_ticket_issue(enum pm_ticket_kind kind, const char *user, double seconds,
                    char token[PM_SECRET_RANDOM], struct pm_error *error)
{
    double now = pm_clock_seconds(CLOCK_BOOTTIME);
    struct ticket ticket = {.expires = now + seconds, .kind = kind};

    if (pm_secret_generate(token, error) < 0)
        return -1;
    memcpy(ticket.token, token, PM_SECRET_RANDOM);
    snprintf(ticket.user, sizeof ticket.user, "%s", user);
    pthread_mutex_lock(&lock);
    *choose_slot(kind, user, now) = ticket;
    pthread_mutex_unlock(&lock);
    return 0;
}

bool pm_ticket_find(enum pm_ticket_kind kind, const char *token, bool spend, char user[PM_USER_MAX])
{
    double now = pm_clock_seconds(CLOCK_BOOTTIME);
    bool found = false;

    if (strlen(token) != PM_SECRET_RANDOM - 1)
        return false;
    pthread_mutex_lock(&lock);
    for (struct ticket *ticket = tickets; ticket < tickets + used && !found; ticket++) {
        found = ticket->kind == kind && ticket->expires > now &&
                pm_secret_matches(ticket->token, token);
        if (found)
            memcpy(user, ticket->user, PM_USER_MAX);
        if (found && spend)
            ticket->expires = 0;
    }
    pthread_mutex_unlock(&lock);
    return found;
}
