#include "reporter/delivery/gather/control.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "reporter/base/child.h"
#include "reporter/base/install.h"
#include "reporter/base/seconds.h"

enum { START_SECONDS = 3 };

int pm_control_pair(int ends[2], struct pm_error *error)
{
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return pm_fail(error, "cannot make a socket: %m");
    return 0;
}

pid_t pm_control_spawn(const char *program, const char *kind, int *control, struct pm_error *error)
{
    const char *words[] = {program, kind, NULL};
    int ends[2];

    if (pm_control_pair(ends, error) < 0)
        return -1;
    pid_t child = pm_spawn(
        &(struct pm_spawn){program, words, pm_install_environment(), &ends[1], 1, NULL}, error);
    close(ends[1]);
    if (child < 0)
        close(ends[0]);
    else
        *control = ends[0];
    return child;
}

int pm_control_read(int control, const char *kind, char supervisor[PM_SUPERVISOR_SIZE],
                    struct pm_error *error)
{
    double deadline = pm_monotonic_seconds() + START_SECONDS;
    ssize_t size =
        control < 0 ? -1 : pm_read_until(control, supervisor, PM_SUPERVISOR_SIZE - 1, deadline);

    if (size > 0) {
        supervisor[size] = 0;
        return 0;
    }
    snprintf(supervisor, PM_SUPERVISOR_SIZE, "%s", kind);
    return pm_fail(error, "popmeter-gather has not started");
}

union one_descriptor {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

void pm_control_send(int socket, char byte, int fd)
{
    union one_descriptor rights = {
        {.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = fd < 0 ? NULL : &rights,
                             .msg_controllen = fd < 0 ? 0 : sizeof rights};

    memcpy(CMSG_DATA(&rights.header), &fd, sizeof fd);
    sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

int pm_control_receive(int socket, int flags, int *fd)
{
    union one_descriptor rights = {{0}};
    unsigned char byte;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = sizeof rights};
    ssize_t size = recvmsg(socket, &message, flags | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

    *fd = -1;
    if (size > 0 && message.msg_controllen > 0 && rights.header.cmsg_type == SCM_RIGHTS)
        memcpy(fd, CMSG_DATA(&rights.header), sizeof *fd);
    return size > 0 ? byte : size < 0 && errno == EAGAIN ? -1 : 0;
}
