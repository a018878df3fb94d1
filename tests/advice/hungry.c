/* The last rank touches much memory, sleeps often, and is late for each barrier. Each rank prints
 * what the kernel counted for it, and its time in each barrier. */
#include <mpi.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "work.h"

enum { BYTES = 64 << 20, STEPS = 20, NAPS = 10 };

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

static void touch_memory(void)
{
    char *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(memory, BYTES, MADV_NOHUGEPAGE);
    memset(memory, 1, BYTES);
}

int main(int argc, char **argv)
{
    static char output[BUFSIZ]; /* written at once, so that the ranks' lines stay whole */
    struct rusage before, after;
    int rank, size;

    MPI_Init(&argc, &argv);
    setvbuf(stdout, output, _IOFBF, sizeof output);
    getrusage(RUSAGE_SELF, &before);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == size - 1)
        touch_memory();
    for (int step = 0; step < STEPS; step++) {
        for (int nap = 0; rank == size - 1 && nap < NAPS; nap++)
            usleep(100);
        work(rank == size - 1 ? 10 : 1);
        double entered = now();
        MPI_Barrier(MPI_COMM_WORLD);
        printf("barrier %d %.6f\n", step, now() - entered);
    }
    getrusage(RUSAGE_SELF, &after);
    printf("usage %d %ld %.6f %.6f %ld %ld %ld %ld\n", rank, after.ru_maxrss * 1024,
           seconds(after.ru_utime) - seconds(before.ru_utime),
           seconds(after.ru_stime) - seconds(before.ru_stime), after.ru_minflt - before.ru_minflt,
           after.ru_majflt - before.ru_majflt, after.ru_nvcsw - before.ru_nvcsw,
           after.ru_nivcsw - before.ru_nivcsw);
    return MPI_Finalize();
}
