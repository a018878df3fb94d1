/* Hidden definitions of the functions that a newer glibc's headers lead to, and an older lacks. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#if __GLIBC_PREREQ(2, 33)
int fstat(int fd, struct stat *file)
{
    return (int)syscall(SYS_fstat, fd, file);
}

int stat(const char *path, struct stat *file)
{
    return (int)syscall(SYS_newfstatat, AT_FDCWD, path, file, 0);
}

int mknod(const char *path, mode_t mode, dev_t device)
{
    return (int)syscall(SYS_mknodat, AT_FDCWD, path, mode, device);
}
#endif

/* The C23 forms differ only in that they read "0b". */
#define AS_BEFORE_C23(type, name)                                                                  \
    type name(const char *text, char **end, int base);                                             \
    type __isoc23_##name(const char *text, char **end, int base);                                  \
    type __isoc23_##name(const char *text, char **end, int base)                                   \
    {                                                                                              \
        return name(text, end, base);                                                              \
    }

#if __GLIBC_PREREQ(2, 38)
AS_BEFORE_C23(long, strtol)
AS_BEFORE_C23(long long, strtoll)
AS_BEFORE_C23(unsigned long, strtoul)
AS_BEFORE_C23(unsigned long long, strtoull)
#endif
