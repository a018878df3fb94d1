#include "lib/profile/asleep.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/profile/unwind.h"

enum { PIECE_BYTES = 4096, PIECES = 8 };

/* The file says "running", or else the system call and its arguments, and then these two. */
static bool read_registers(pid_t thread, struct pm_sample *sample)
{
    char path[64], text[256];

    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", thread);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, text, sizeof text - 1);

    if (file >= 0)
        close(file);
    text[size > 0 ? size : 0] = 0;
    char *pc = strrchr(text, ' '), *sp = pc ? memrchr(text, ' ', (size_t)(pc - text)) : NULL;
    if (!sp)
        return false;
    sample->sp = strtoull(sp, NULL, 16);
    sample->pc = strtoull(pc, NULL, 16);
    return sample->sp && sample->pc;
}

/* In pieces, since the stack ends somewhere, and a piece is read whole or not at all. */
static size_t copy_stack(uintptr_t from, char *to)
{
    struct iovec pieces[PIECES];

    for (int i = 0; i < PIECES; i++) {
        pieces[i] = (struct iovec){(void *)from, PIECE_BYTES - from % PIECE_BYTES};
        from += pieces[i].iov_len;
    }
    ssize_t size = process_vm_readv(getpid(), &(struct iovec){to, (size_t)PIECES * PIECE_BYTES}, 1,
                                    pieces, PIECES, 0);
    return size > 0 ? (size_t)size : 0;
}

void pm_asleep_sample(pid_t thread, int samples)
{
    static char stack[PIECES * PIECE_BYTES];
    struct pm_sample sample = {.stack = stack, .blocked = samples};

    if (!read_registers(thread, &sample))
        return;
    /* The thread may wake in these few microseconds. To leave such samples out would hide most
     * short sleeps, and the frames that it returns from are seldom overwritten so soon. */
    sample.stack_size = copy_stack(sample.sp, stack);
    pm_unwind_count(&sample);
}
