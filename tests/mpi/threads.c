/* Usage: threads WAVES WIDTH. Each thread of each wave sends 50 messages to its own rank.
 * Prints how much the mapped memory grew after the second wave, by which time all have overlapped.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_barrier_t all_calling;

static void *talk(void *argument)
{
    int tag = (int)(long)argument, sent[2] = {0}, got[2], found;

    for (int i = 0; i < 50; i++) {
        MPI_Sendrecv(sent, 2, MPI_INT, MPI_PROC_NULL, tag, got, 2, MPI_INT, MPI_PROC_NULL, tag,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Sendrecv(sent, 2, MPI_INT, 0, tag, got, 2, MPI_INT, 0, tag, MPI_COMM_SELF,
                     MPI_STATUS_IGNORE);
        MPI_Iprobe(0, 999, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    }
    pthread_barrier_wait(&all_calling);
    return NULL;
}

static long resident_kib(void)
{
    char line[128] = "", *rest;
    FILE *file = fopen("/proc/self/statm", "r");

    if (!file || !fgets(line, sizeof line, file))
        abort();
    fclose(file);
    strtol(line, &rest, 10);
    return strtol(rest, NULL, 10) * 4;
}

int main(int argc, char **argv)
{
    long waves = strtol(argv[1], NULL, 10), width = strtol(argv[2], NULL, 10), settled = 0;
    pthread_t threads[64];
    int provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    pthread_barrier_init(&all_calling, NULL, width);
    for (long wave = 0; wave < waves; wave++) {
        for (long i = 0; i < width; i++)
            pthread_create(&threads[i], NULL, talk, (void *)i);
        for (long i = 0; i < width; i++)
            pthread_join(threads[i], NULL);
        settled = wave == 1 ? resident_kib() : settled;
    }
    printf("%ld\n", resident_kib() - settled);
    MPI_Finalize();
    return provided != MPI_THREAD_MULTIPLE;
}
