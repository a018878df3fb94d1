/* Runs OpenMP patterns on two threads, each in a region, and prints for each the work of all
 * threads, the time outside MPI and the serial time. Work is sleep, so the cores do not matter. */
#include <mpi.h>
#include <omp.h>
#include <popmeter.h>
#include <stdatomic.h>

#include "work.h"

enum { ROUNDS = 4 };
static _Atomic long worked_us;
static double in_mpi, serial_s;

static void job(int ms)
{
    double from = now();

    nanosleep(&(struct timespec){.tv_nsec = ms * 1000000L}, NULL);
    worked_us += (long)((now() - from) * 1e6);
}

static void serial(void)
{
    double from = now();

    job(20);
    serial_s += now() - from;
#pragma omp parallel
    job(10);
}

static void uneven(void)
{
#pragma omp parallel
    job(omp_get_thread_num() ? 30 : 10);
}

static void barriers(void)
{
#pragma omp parallel
    {
        job(omp_get_thread_num() ? 15 : 3);
#pragma omp barrier
        job(omp_get_thread_num() ? 3 : 15);
#pragma omp barrier
    }
}

static void loops(void)
{
#pragma omp parallel
    {
#pragma omp for schedule(static)
        for (int i = 0; i < 2; i++)
            job(i ? 10 : 1);
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 1; i++)
            job(10);
        job(1);
    }
#pragma omp parallel for schedule(guided)
    for (long i = 0; i < 3; i++)
        job(5);
}

static void sections(void)
{
#pragma omp parallel
    {
        int ms;
#pragma omp sections
        {
#pragma omp section
            job(12);
#pragma omp section
            job(2);
        }
#pragma omp single copyprivate(ms)
        job(ms = 10);
        job(ms / 2);
    }
}

static void critical(void)
{
#pragma omp parallel
    {
#pragma omp critical
        job(10);
#pragma omp for ordered schedule(static, 1)
        for (int i = 0; i < 2; i++) {
#pragma omp ordered
            job(6);
        }
    }
}

static void tasks(void)
{
#pragma omp parallel
#pragma omp single nowait
    {
        for (int i = 0; i < 3; i++) {
#pragma omp task firstprivate(i)
            {
#pragma omp task
                job(2 + 3 * i);
#pragma omp taskwait
            }
        }
#pragma omp taskloop num_tasks(3)
        for (int i = 0; i < 3; i++)
            job(4);
        for (int i = 0; i < 3; i++) {
#pragma omp task untied
            job(5);
        }
    }
}

static void reduction(void)
{
    int sum = 0;

#pragma omp parallel reduction(task, + : sum)
#pragma omp single
    for (int i = 1; i <= 3; i++) {
#pragma omp task in_reduction(+ : sum)
        {
            job(10);
            sum += i;
        }
    }
    if (sum != 6)
        MPI_Abort(MPI_COMM_WORLD, 3);
}

static void nested(void)
{
#pragma omp parallel if (0)
#pragma omp parallel
    if (omp_get_thread_num() == 1) {
        double from = now();
#pragma omp parallel
        {
            nanosleep(&(struct timespec){.tv_nsec = omp_get_thread_num() * 20000000L}, NULL);
#pragma omp barrier
        }
        worked_us += (long)((now() - from) * 1e6);
        job(5);
    }
}

/* Rank 0 waits in MPI, inside a region, for rank 1. */
static void funneled(void)
{
    int rank;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma omp parallel
    {
        job(rank ? 30 : 10);
#pragma omp barrier
#pragma omp master
        {
            double from = now();
            MPI_Barrier(MPI_COMM_WORLD);
            in_mpi += now() - from;
        }
    }
}

/* What happens during a pause must not make up for the waiting after it. */
static void paused(void)
{
    long work_before = worked_us;
    double from = now();

    MPI_Pcontrol(0);
#pragma omp parallel
    job(10);
    MPI_Pcontrol(1);
    in_mpi += now() - from;
    worked_us = work_before;
    uneven();
}

static void run(const char *name, void (*pattern)(void), int rank)
{
    long work_before = worked_us;
    double from = now(), mpi_before = in_mpi, serial_before = serial_s;

    popmeter_region_begin(popmeter_region(name));
    for (int i = 0; i < ROUNDS; i++)
        pattern();
    popmeter_region_end(popmeter_region(name));
    printf("pattern %s %d %f %f %f\n", name, rank, (double)(worked_us - work_before) * 1e-6,
           now() - from - (in_mpi - mpi_before), serial_s - serial_before);
}

int main(int argc, char **argv)
{
    int provided, rank;

#pragma omp parallel /* the runtime starts before MPI does */
    job(0);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    omp_set_max_active_levels(2);
#define RUN(pattern) run(#pattern, pattern, rank)
    RUN(serial), RUN(uneven), RUN(barriers), RUN(loops), RUN(sections), RUN(critical);
    RUN(tasks), RUN(reduction), RUN(nested), RUN(funneled), RUN(paused);
    MPI_Finalize();
    return 0;
}
