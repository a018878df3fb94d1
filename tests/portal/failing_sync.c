/* A disk whose syncs fail while the file $FAILING_SYNC exists. For LD_PRELOAD. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int file)
{
    const char *flag = getenv("FAILING_SYNC");

    if (flag && access(flag, F_OK) == 0) {
        errno = EIO;
        return -1;
    }
    return syscall(SYS_fsync, file);
}

int fdatasync(int file)
{
    return fsync(file);
}
