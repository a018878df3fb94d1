#include "lib/profile/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/profile/unwind.h"

/* The kernel writes the chosen registers in the order of their bits (asm/perf_regs.h). */
#if defined __x86_64__
#define REGISTER_MASK (UINT64_C(7) << 6)
enum { FP, SP, PC, REGISTERS, LINK = REGISTERS };
#else
#define REGISTER_MASK (UINT64_C(15) << 29)
enum { FP, LINK, SP, PC, REGISTERS };
#endif

enum {
    STACK_BYTES = 32000,
    RING_BYTES = 512 << 10, /* what the kernel lets a user lock for each CPU by default */
    RING_BYTES_MIN = 128 << 10,
};

/* The start of a sample. After `stack_size` bytes of stack comes the number of them that are set.
 */
struct sample_record {
    struct perf_event_header header;
    uint64_t abi, registers[REGISTERS], stack_size;
};

struct lost_record {
    struct perf_event_header header;
    uint64_t id, lost;
};

static int open_event(pid_t thread, const struct pm_profile *profile)
{
    struct perf_event_attr event = {
        .size = PERF_ATTR_SIZE_VER3,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = profile->period_ns,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTER_MASK,
        .sample_stack_user = STACK_BYTES,
        .exclude_kernel = !profile->with_kernel,
        .exclude_hv = 1,
        .task = 1,
        .watermark = 1, /* nobody waits on the ring, so wake-ups are as rare as they can be */
        .wakeup_watermark = RING_BYTES,
    };

    return syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static long paranoia(void)
{
    char text[16] = "";
    int file = open("/proc/sys/kernel/perf_event_paranoid", O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return 0;
    ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    return size > 0 ? strtol(text, NULL, 10) : 0;
}

static void explain(struct pm_profile *profile, int error)
{
    const size_t size = sizeof profile->reason;
    bool refused = error == EACCES || error == EPERM;

    if (refused && paranoia() > 2)
        snprintf(profile->reason, size,
                 "kernel.perf_event_paranoid is %ld, and sampling needs an administrator to set it "
                 "to 2 or less",
                 paranoia());
    else if (refused)
        snprintf(profile->reason, size,
                 "perf_event_open is forbidden here, as a container's seccomp filter or a security "
                 "module does it");
    else if (error == ENOSYS || error == ENOENT || error == ENODEV)
        snprintf(profile->reason, size, "this kernel or container has no perf_event_open clock");
    else
        snprintf(profile->reason, size, "perf_event_open failed with error %d", error);
}

bool pm_ring_open(struct pm_ring *ring, pid_t thread, struct pm_profile *profile)
{
    int event = open_event(thread, profile);

    if (event < 0 && profile->with_kernel && !profile->threads) {
        profile->with_kernel = false;
        event = open_event(thread, profile);
    }
    if (event < 0) {
        if (errno != ESRCH) /* the thread has just ended */
            explain(profile, errno);
        return false;
    }
    for (size_t size = RING_BYTES; size >= RING_BYTES_MIN && !ring->control; size /= 2) {
        void *memory =
            mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);

        if (memory != MAP_FAILED)
            *ring = (struct pm_ring){memory, size};
    }
    close(event); /* the mapping keeps it alive */
    if (!ring->control)
        snprintf(profile->reason, sizeof profile->reason,
                 "a thread's samples need %d KiB of locked memory: raise `ulimit -l` or "
                 "kernel.perf_event_mlock_kb",
                 RING_BYTES >> 10);
    profile->threads += ring->control != NULL;
    return ring->control;
}

static const char *address(const struct pm_ring *ring, uint64_t position)
{
    return (const char *)ring->control + getpagesize() + position % ring->size;
}

static size_t before_wrap(const struct pm_ring *ring, uint64_t position, size_t size)
{
    size_t left = ring->size - position % ring->size;

    return size < left ? size : left;
}

static void *copy_out(const struct pm_ring *ring, uint64_t position, void *to, size_t size)
{
    size_t first = before_wrap(ring, position, size);

    memcpy((char *)to + first, address(ring, 0), size - first);
    return memcpy(to, address(ring, position), first);
}

static void count_sample(const struct pm_ring *ring, uint64_t position)
{
    static char joined[STACK_BYTES];
    struct sample_record record;
    uint64_t filled = 0;

    copy_out(ring, position, &record, sizeof record);
    if (record.abi == PERF_SAMPLE_REGS_ABI_NONE || record.stack_size > STACK_BYTES)
        return;
    position += sizeof record;
    if (record.stack_size)
        copy_out(ring, position + record.stack_size, &filled, sizeof filled);
    pm_unwind_count(&(struct pm_sample){
        .pc = record.registers[PC],
        .sp = record.registers[SP],
        .fp = record.registers[FP],
        .link = LINK == REGISTERS ? 0 : record.registers[LINK % REGISTERS],
        .stack = before_wrap(ring, position, filled) == filled
                     ? address(ring, position)
                     : copy_out(ring, position, joined, filled),
        .stack_size = filled,
    });
}

bool pm_ring_read(struct pm_ring *ring, struct pm_profile *profile, bool wanted)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    struct lost_record record;
    bool forked = false;

    for (uint64_t at = ring->control->data_tail; at < head; at += record.header.size) {
        copy_out(ring, at, &record, sizeof record);
        if (record.header.type == PERF_RECORD_SAMPLE && wanted)
            count_sample(ring, at);
        else if (record.header.type == PERF_RECORD_LOST && wanted)
            profile->lost += record.lost;
        forked |= record.header.type == PERF_RECORD_FORK;
    }
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
    return forked;
}

void pm_ring_close(struct pm_ring *ring)
{
    if (ring->control)
        munmap(ring->control, getpagesize() + ring->size);
    ring->control = NULL;
}
