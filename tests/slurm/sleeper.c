/* sleeper PHASE...: two ranks that expect to be stopped once in each phase, and measure their times
 * without those stops. Each phase is a region, and lasts until a little after the stop.
 *
 *   wait     rank 1 works, and rank 0 soon waits for it in MPI_Recv
 *   poll     the same, but rank 0 spins on MPI_Iprobe
 *   chat     both alternate short work with MPI_Allreduce
 *   threads  both work in a parallel region; rank 0's second thread ends before the stop, and
 *            rank 1's after it
 *   deaf     no phase: from here on the ranks ignore SIGTSTP
 *   aside    no phase: the rest are left to a thread that has not initialized MPI
 *
 * Rank 0 prints "in PHASE" when the stop may come. The file awake.RANK always holds how long that
 * rank has run, and each prints "truth RANK PHASE ELAPSED USEFUL SECOND_THREAD" after a phase. */
#include <fcntl.h>
#include <mpi.h>
#include <omp.h>
#include <popmeter.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "work.h"

static const double STOP_S = 0.7, SHORT_S = 0.4;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static double last, skipped;
static _Atomic int stops;
static int rank;

/* Seconds since MPI_Init, less every gap between two readings that is long enough for a stop. */
static double awake(void)
{
    pthread_mutex_lock(&lock);
    double time = now();
    if (time - last > STOP_S) {
        skipped += time - last;
        stops++;
    }
    last = time;
    time -= skipped;
    pthread_mutex_unlock(&lock);
    return time;
}

static void *beat(void *unused)
{
    char text[32];

    snprintf(text, sizeof text, "awake.%d", rank);
    int fd = open(text, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    while (pwrite(fd, text, snprintf(text, sizeof text, "%12.6f", awake()), 0) > 0)
        usleep(5000);
    return unused;
}

static double work_for(double seconds)
{
    double from = awake(), to;

    while ((to = awake()) - from < seconds)
        continue;
    return to - from;
}

static double work_past_a_stop(int stops_before)
{
    double from = awake();

    while (stops == stops_before)
        awake();
    work_for(SHORT_S);
    return awake() - from;
}

static void announce(const char *phase)
{
    if (rank == 0) {
        printf("in %s\n", phase);
        fflush(stdout);
    }
}

static double wait_for_the_other(const char *phase, int stops_before)
{
    double useful = work_for(SHORT_S);

    announce(phase);
    if (rank == 1) {
        useful += work_past_a_stop(stops_before);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
        return useful;
    }
    for (int found = strcmp(phase, "poll") != 0; !found;)
        MPI_Iprobe(1, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return useful;
}

static double chat(int stops_before)
{
    double useful = 0;

    announce("chat");
    for (int rounds_after = 0, done = 0; !done; rounds_after += stops > stops_before) {
        useful += work_for(0.001);
        done = rounds_after > 50;
        MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    }
    return useful;
}

static void work_in_threads(int stops_before, double useful[2])
{
#pragma omp parallel num_threads(2)
    {
        int thread = omp_get_thread_num();

        useful[thread] = work_for(SHORT_S);
        if (thread == 0)
            announce("threads");
        if (thread == 0 || rank == 1)
            useful[thread] += work_past_a_stop(stops_before);
        if (thread == 0)
            useful[thread] += work_for(SHORT_S);
    }
}

static void run_phase(const char *phase)
{
    popmeter_region_t *region = popmeter_region(phase);
    double useful[2] = {0};
    int stops_before = stops;

    MPI_Barrier(MPI_COMM_WORLD);
    popmeter_region_begin(region);
    double from = awake();
    if (strcmp(phase, "threads") == 0)
        work_in_threads(stops_before, useful);
    else if (strcmp(phase, "chat") == 0)
        useful[0] = chat(stops_before);
    else
        useful[0] = wait_for_the_other(phase, stops_before);
    popmeter_region_end(region);
    printf("truth %d %s %.6f %.6f %.6f\n", rank, phase, awake() - from, useful[0], useful[1]);
    fflush(stdout);
}

/* `words` ends with NULL. */
static void *run_phases(void *words)
{
    pthread_t thread;

    for (char **word = words; *word; word++) {
        if (strcmp(*word, "deaf") == 0) {
            signal(SIGTSTP, SIG_IGN);
        } else if (strcmp(*word, "aside") == 0) {
            pthread_create(&thread, NULL, run_phases, word + 1);
            pthread_join(thread, NULL);
            break;
        } else {
            run_phase(*word);
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    int provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    last = skipped = now();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    pthread_create(&thread, NULL, beat, NULL);
    run_phases(argv + 1);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    MPI_Finalize();
    return 0;
}
