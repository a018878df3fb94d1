/* Stands between a tool and MPI. While it is switched on, the calls of stencil.c return at once, so
 * that a loop of them takes the tool's time alone, however many partners they name. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>

static bool hollow;

void hollow_switch(bool on);
void hollow_switch(bool on)
{
    hollow = on;
}

/* `result` sets the output that the callers or the Fortran bindings look at. */
#define HOLLOW(name, result, parameters, arguments)                                                \
    int P##name parameters                                                                         \
    {                                                                                              \
        static __typeof__(P##name) *real;                                                          \
        if (hollow) {                                                                              \
            (void)(result);                                                                        \
            return MPI_SUCCESS;                                                                    \
        }                                                                                          \
        if (!real)                                                                                 \
            real = dlsym(RTLD_NEXT, "P" #name);                                                    \
        return real arguments;                                                                     \
    }                                                                                              \
    int name parameters __attribute__((alias("P" #name)))

HOLLOW(MPI_Isend, *request = MPI_REQUEST_NULL,
       (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
        MPI_Request *request),
       (buf, count, datatype, dest, tag, comm, request));
HOLLOW(MPI_Irecv, *request = MPI_REQUEST_NULL,
       (void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
        MPI_Request *request),
       (buf, count, datatype, source, tag, comm, request));
HOLLOW(MPI_Waitall, 0, (int count, MPI_Request array_of_requests[], MPI_Status array_of_statuses[]),
       (count, array_of_requests, array_of_statuses));
HOLLOW(MPI_Allreduce, 0,
       (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
        MPI_Comm comm),
       (sendbuf, recvbuf, count, datatype, op, comm));
HOLLOW(MPI_Test, *flag = 0, (MPI_Request * request, int *flag, MPI_Status *status),
       (request, flag, status));
