/* Where a gatherer listens, and the secrets by which it and the job's nodes know each other. */
#ifndef PM_GATHER_ADDRESS_H
#define PM_GATHER_ADDRESS_H

#include <arpa/inet.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/model/supervisor.h"
#include "reporter/base/error.h"

enum { PM_ADDRESS_HOSTS = 8 };

struct pm_secret {
    uint64_t words[2];
};

struct pm_address {
    uint64_t network; /* a hash of the gatherer's boot id and network namespace */
    struct pm_secret of_nodes, of_gatherer;
    unsigned port;
    int host_count;
    char hosts[PM_ADDRESS_HOSTS][INET6_ADDRSTRLEN];
};

/* Makes new secrets, and returns a socket that listens on all of this host's addresses. */
int pm_address_listen(struct pm_address *address, struct pm_error *error);

/* The value of POPMETER_SUPERVISOR, and back. */
void pm_address_format(const struct pm_address *address, const char *kind,
                       char text[PM_SUPERVISOR_SIZE]);
bool pm_address_parse(const char *text, struct pm_address *address);

/* Keeps only the hosts by which this process can reach the gatherer. */
void pm_address_localize(struct pm_address *address);

/* In constant time. */
bool pm_secret_equals(struct pm_secret a, struct pm_secret b);

#endif
