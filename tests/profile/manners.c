/* Does what a sampler could disturb, and prints what it saw. Its argument is a library. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t ticks;

__attribute__((noinline)) static void spin(long rounds)
{
    for (volatile long left = rounds; left > 0;)
        left = left - 1;
}

static double cpu_ms(void)
{
    struct timespec t;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return (double)t.tv_sec * 1e3 + (double)t.tv_nsec * 1e-6;
}

static void tick(int number)
{
    (void)number;
    for (double until = cpu_ms() + 2; cpu_ms() < until;)
        spin(100000);
    ticks++;
}

/* Samples land in the handler, so its callers are found through a signal frame. */
__attribute__((noinline)) static void own_timer(void)
{
    struct itimerval timer = {{0, 10000}, {0, 10000}};

    signal(SIGPROF, tick);
    setitimer(ITIMER_PROF, &timer, NULL);
    while (ticks < 20)
        continue;
    setitimer(ITIMER_PROF, &(struct itimerval){0}, &timer);
    printf("timer %ld\n", (long)timer.it_interval.tv_usec);
}

static void system_calls(void)
{
    int interrupted = 0;

    for (int i = 0; i < 300; i++) {
        spin(100000);
        interrupted += nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL) != 0;
        interrupted += poll(NULL, 0, i % 30 == 0) != 0;
    }
    printf("interrupted %d\n", interrupted);
}

static int nothing(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)object, (void)size, (void)data;
    return 0;
}

/* The sampler waits for the loader's lock, which this thread holds as it forks. */
static int fork_under_the_lock(struct dl_phdr_info *object, size_t size, void *status)
{
    (void)object, (void)size;
    poll(NULL, 0, 20);
    if (fork() == 0)
        _exit(0);
    return wait(status);
}

static void children_and_libraries(const char *path)
{
    int failed = 0, status;

    for (int i = 0; i < 40; i++) {
        void *library = dlopen(path, RTLD_NOW);

        ((void (*)(void))dlsym(library, "in_plugin"))();
        dlclose(library);
        if (fork() == 0)
            _exit(dl_iterate_phdr(nothing, NULL));
        failed += wait(&status) < 0 || status != 0;
    }
    failed += dl_iterate_phdr(fork_under_the_lock, &status) < 0 || status != 0;
    printf("failed %d\n", failed);
}

__attribute__((noinline)) static void large_frame(void)
{
    volatile char space[200000];

    space[0] = 0;
    for (double until = cpu_ms() + 200; cpu_ms() < until;)
        spin(1000000);
    space[1] = space[0];
}

static void descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;

    while (readdir(folder))
        count++;
    closedir(folder);
    printf("descriptors %d\n", count);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    descriptors();
    system_calls();
    own_timer();
    children_and_libraries(argv[1]);
    large_frame();
    MPI_Finalize();
    return 0;
}
