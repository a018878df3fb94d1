/* Linked into a test program, prints which glibc it runs on. */
#include <gnu/libc-version.h>
#include <stdio.h>

__attribute__((constructor)) static void say_glibc(void)
{
    printf("glibc %s\n", gnu_get_libc_version());
    fflush(stdout);
}
