// Programs that leave an MPI call without returning from it, and then make 20 steps in which rank 1
// works five times as long as rank 0. Each prints what it measured itself.
#include <mpi.h>

#include <alloca.h>
#include <csetjmp>
#include <stdexcept>
#include <sys/mman.h>
#include <thread>
#include <ucontext.h>

#include "cases.h"
#include "work.h"

#define NOINLINE __attribute__((noinline))

enum { STEPS = 20, STACK_BYTES = 1 << 20, NO_SUCH_RANK = 99 };

static int rank;
static double waited; // in the barriers of the steps; a call that was left has no time
static void (*on_error)();
static std::jmp_buf landing;
static ucontext_t main_context, coroutine;

static void handler(MPI_Comm *, int *, ...)
{
    on_error();
}

static void throw_error()
{
    throw std::runtime_error("refused");
}

static void jump_out()
{
    std::longjmp(landing, 1);
}

// Runs `function` further down the stack. The memory in between keeps what it held.
NOINLINE static void below(size_t bytes, void (*function)())
{
    void *gap = alloca(bytes);

    function();
    __asm__ volatile("" : : "r"(gap));
}

#ifdef FORTRAN
extern "C" void mpi_send_(void *, MPI_Fint *, MPI_Fint *, MPI_Fint *, MPI_Fint *, MPI_Fint *,
                          MPI_Fint *);
extern "C" void mpi_barrier_(MPI_Fint *, MPI_Fint *);

static void bad_send()
{
    MPI_Fint one = 1, type = MPI_Type_c2f(MPI_INT), to = NO_SUCH_RANK, status;
    MPI_Fint comm = MPI_Comm_c2f(MPI_COMM_WORLD);

    mpi_send_(&rank, &one, &type, &to, &one, &comm, &status);
}

static void barrier()
{
    MPI_Fint comm = MPI_Comm_c2f(MPI_COMM_WORLD), status;

    mpi_barrier_(&comm, &status);
}
#else
static void bad_send()
{
    MPI_Send(&rank, 1, MPI_INT, NO_SUCH_RANK, 0, MPI_COMM_WORLD);
}

static void barrier()
{
    MPI_Barrier(MPI_COMM_WORLD);
}
#endif

static void solve()
{
    for (int step = 0; step < STEPS; step++) {
        work(rank ? 20 : 4);
        waited -= now();
        barrier();
        waited += now();
    }
}

static void catch_error()
{
    on_error = throw_error;
    try {
        below(16384, bad_send);
    } catch (const std::runtime_error &) {
    }
}

static void jump_from_error()
{
    on_error = jump_out;
    if (!setjmp(landing))
        below(16384, bad_send);
}

static void exception_then_deeper()
{
    catch_error();
    below(65536, solve);
}

static void longjmp_then_deeper()
{
    jump_from_error();
    below(65536, solve);
}

static void longjmp_then_shallower()
{
    jump_from_error();
    solve();
}

static void barrier_alone()
{
    MPI_Barrier(MPI_COMM_SELF);
}

// The barriers inside the send are not counted, however many they are and however it ends.
static void nested_then_exception()
{
    on_error = [] {
        for (int i = 0; i < 10000; i++)
            barrier_alone();
        throw_error();
    };
    try {
        bad_send();
    } catch (const std::runtime_error &) {
    }
    below(65536, solve);
}

static char *map_stacks(size_t count)
{
    return static_cast<char *>(mmap(nullptr, count * STACK_BYTES, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0));
}

static void run_on(char *stack, ucontext_t *context, void (*function)())
{
    getcontext(context);
    context->uc_stack.ss_sp = stack;
    context->uc_stack.ss_size = STACK_BYTES;
    context->uc_link = &main_context;
    makecontext(context, function, 0);
    swapcontext(&main_context, context);
}

static void freed_stack()
{
    char *stacks = map_stacks(2);

    run_on(stacks + STACK_BYTES, &coroutine, catch_error);
    mprotect(stacks + STACK_BYTES, STACK_BYTES, PROT_NONE);
    run_on(stacks, &coroutine, solve);
}

// The send is suspended while other calls are made, and returns between two of them.
static void suspended_call()
{
    static ucontext_t other;
    char *stacks = map_stacks(2);

    on_error = [] { swapcontext(&coroutine, &main_context); };
    run_on(stacks + STACK_BYTES, &coroutine, bad_send);
    run_on(stacks, &other, [] {
        barrier_alone();
        swapcontext(&other, &coroutine);
    });
    solve();
}

static void other_thread()
{
    std::thread([] {
        catch_error();
        below(65536, barrier_alone);
    }).join();
    solve();
}

// More of them than a page has lanes, and each ends without another call.
static void ending_threads()
{
    for (int i = 0; i < 100; i++)
        std::thread(catch_error).join();
    solve();
}

static void exception_then_pause()
{
    catch_error();
    below(65536, [] {
        MPI_Pcontrol(0);
        barrier_alone();
        MPI_Pcontrol(1);
    });
    solve();
}

int main(int argc, char **argv)
{
    static const test_case cases[] = {CASE(exception_then_deeper),
                                      CASE(longjmp_then_deeper),
                                      CASE(longjmp_then_shallower),
                                      CASE(nested_then_exception),
                                      CASE(freed_stack),
                                      CASE(suspended_call),
                                      CASE(other_thread),
                                      CASE(ending_threads),
                                      CASE(exception_then_pause),
                                      {}};
    MPI_Errhandler errors;
    int provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    double started = now();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_create_errhandler(handler, &errors);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, errors);
    run_case(cases, argv[1]);
    double elapsed = now() - started;
    MPI_Finalize();
    std::printf("truth %d %.6f %.6f\n", rank, elapsed - waited, elapsed);
    return 0;
}
