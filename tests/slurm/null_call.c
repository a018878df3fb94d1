/* Linked into a test program, this names the code that calls address 0 before MPI_Init is over.
 * Open MPI's own backtrace stops at that address, so it cannot tell its fault from one of ours.
 * cluster.py reads the line. The process then dies as it would have. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <execinfo.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef OPEN_MPI
static struct sigaction previous;

/* The return address of a call to address 0, or NULL for any other fault. */
static void *null_caller(const mcontext_t *machine)
{
#if defined(__x86_64__)
    return machine->gregs[REG_RIP] ? NULL : *(void **)machine->gregs[REG_RSP];
#else
    return machine->pc ? NULL : (void *)machine->regs[30];
#endif
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    void *caller = null_caller(&((ucontext_t *)context)->uc_mcontext), *frames[32];
    int initialized = 1;
    Dl_info where;

    PMPI_Initialized(&initialized);
    if (!initialized && caller && dladdr(caller, &where)) {
        dprintf(STDERR_FILENO, "fault: null call in MPI_Init from %s\n", where.dli_fname);
    } else {
        dprintf(STDERR_FILENO, "fault: at %p\n", info->si_addr);
        backtrace_symbols_fd(frames, backtrace(frames, 32), STDERR_FILENO);
    }
    sigaction(number, &previous, NULL);
    if (info->si_code <= 0) /* sent by a process, so returning would not repeat it */
        raise(number);
}

/* Open MPI leaves a handler alone that is there before MPI_Init. */
__attribute__((constructor)) static void install(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
              &previous);
}
#endif
