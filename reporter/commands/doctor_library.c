/* popmeter-doctor-library LIBRARY: tells whether a library is an MPI that a monitor serves. It
 * prints its findings, and its exit status is a pm_mpi_verdict.
 *
 * Loading a library runs its constructors and needs the user's LD_LIBRARY_PATH. So this is a
 * program of its own, which starts with the user's environment and links nothing but libc. */
#include <stdio.h>
#include <unistd.h>

#include "reporter/doctor/check.h"

int main(int argc, char **argv)
{
    enum pm_mpi_verdict verdict = argc == 2 ? pm_check_library(argv[1]) : PM_MPI_NONE;

    fflush(stdout);
    _exit(verdict); /* without the library's destructors */
}
