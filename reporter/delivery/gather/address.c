#include "reporter/delivery/gather/address.h"

#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/model/hash.h"

enum { NUMBERS = 6 };

static uint64_t own_network(void)
{
    char boot[64] = "";
    struct stat space = {0};
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");

    if (!file || !fgets(boot, sizeof boot, file))
        gethostname(boot, sizeof boot - 1);
    if (file)
        fclose(file);
    stat("/proc/self/ns/net", &space);
    return pm_hash_number(pm_hash_text(0, boot, sizeof boot), space.st_ino);
}

/* False unless other hosts could use the interface's address. */
static bool name_interface(const struct ifaddrs *interface, char name[INET6_ADDRSTRLEN])
{
    const struct sockaddr_in *v4 = (const void *)interface->ifa_addr;
    const struct sockaddr_in6 *v6 = (const void *)interface->ifa_addr;

    if (!v4 || !(interface->ifa_flags & IFF_UP) || interface->ifa_flags & IFF_LOOPBACK)
        return false;
    if (v4->sin_family == AF_INET)
        return inet_ntop(AF_INET, &v4->sin_addr, name, INET6_ADDRSTRLEN);
    return v6->sin6_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr) &&
           inet_ntop(AF_INET6, &v6->sin6_addr, name, INET6_ADDRSTRLEN);
}

static void list_own_hosts(struct pm_address *address)
{
    struct ifaddrs *all = NULL;

    getifaddrs(&all);
    for (const struct ifaddrs *each = all; each && address->host_count < PM_ADDRESS_HOSTS;
         each = each->ifa_next)
        address->host_count += name_interface(each, address->hosts[address->host_count]);
    freeifaddrs(all);
}

/* A socket that is not bound listens on a free port of every address. */
static int listen_with(int family, unsigned *port)
{
    struct sockaddr_in6 bound = {0}; /* the port has the same place in both families */
    socklen_t size = sizeof bound;
    int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return -1;
    if (family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (listen(fd, INT_MAX) < 0 || getsockname(fd, (struct sockaddr *)&bound, &size) < 0) {
        close(fd);
        return -1;
    }
    *port = ntohs(bound.sin6_port);
    return fd;
}

int pm_address_listen(struct pm_address *address, struct pm_error *error)
{
    *address = (struct pm_address){.network = own_network()};
    if (getentropy(&address->of_nodes, sizeof address->of_nodes) < 0 ||
        getentropy(&address->of_gatherer, sizeof address->of_gatherer) < 0)
        return pm_fail(error, "cannot make a secret: %m");
    int fd = listen_with(AF_INET6, &address->port);
    if (fd < 0) /* many clusters switch IPv6 off */
        fd = listen_with(AF_INET, &address->port);
    if (fd < 0)
        return pm_fail(error, "cannot listen for the nodes' summaries: %m");
    list_own_hosts(address);
    return fd;
}

void pm_address_format(const struct pm_address *address, const char *kind,
                       char text[PM_SUPERVISOR_SIZE])
{
    const uint64_t *a = address->of_nodes.words, *b = address->of_gatherer.words;
    int length = snprintf(text, PM_SUPERVISOR_SIZE, "%.8s,%lx,%lx,%lx,%lx,%lx,%x", kind,
                          address->network, a[0], a[1], b[0], b[1], address->port);

    for (int i = 0; i < address->host_count; i++)
        length += snprintf(text + length, PM_SUPERVISOR_SIZE - length, ",%s", address->hosts[i]);
}

bool pm_address_parse(const char *text, struct pm_address *address)
{
    uint64_t numbers[NUMBERS];
    char *at = strchrnul(text, ',');

    for (int i = 0; i < NUMBERS; i++) {
        if (*at != ',')
            return false;
        numbers[i] = strtoull(at + 1, &at, 16);
    }
    *address = (struct pm_address){.network = numbers[0],
                                   .of_nodes = {{numbers[1], numbers[2]}},
                                   .of_gatherer = {{numbers[3], numbers[4]}},
                                   .port = (uint16_t)numbers[5]};
    for (; *at == ',' && address->host_count < PM_ADDRESS_HOSTS; at = strchrnul(at + 1, ','))
        snprintf(address->hosts[address->host_count++], INET6_ADDRSTRLEN, "%.*s",
                 (int)strcspn(at + 1, ","), at + 1);
    return true;
}

static bool is_own_host(const char *host, const struct ifaddrs *all)
{
    char name[INET6_ADDRSTRLEN];

    for (; all; all = all->ifa_next)
        if (name_interface(all, name) && strcmp(name, host) == 0)
            return true;
    return false;
}

/* Drops the addresses that this host has too, such as that of a container bridge. They lead to this
 * host, where any user could listen on the port and be sent the secret. */
void pm_address_localize(struct pm_address *address)
{
    struct ifaddrs *all = NULL;
    int count = 0;

    if (address->network == own_network()) {
        snprintf(address->hosts[0], INET6_ADDRSTRLEN, "127.0.0.1");
        address->host_count = 1;
        return;
    }
    getifaddrs(&all);
    for (int i = 0; i < address->host_count; i++)
        if (!is_own_host(address->hosts[i], all))
            memmove(address->hosts[count++], address->hosts[i], INET6_ADDRSTRLEN);
    address->host_count = count;
    freeifaddrs(all);
}

bool pm_secret_equals(struct pm_secret a, struct pm_secret b)
{
    return ((a.words[0] ^ b.words[0]) | (a.words[1] ^ b.words[1])) == 0;
}
