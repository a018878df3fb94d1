/* The entry points of GCC's runtime that the preload exports, each with the wrapper that measures
 * it. Their arguments and results are all integers or pointers, so a few wrappers serve them all.
 */
#ifndef PM_OPENMP_ENTRIES_H
#define PM_OPENMP_ENTRIES_H

/* clang-format off */
#define PM_GOMP_ENTRIES(X) \
    X(GOMP_barrier, barrier) \
    X(GOMP_barrier_cancel, barrier) \
    X(GOMP_loop_end, barrier) \
    X(GOMP_loop_end_cancel, barrier) \
    X(GOMP_sections_end, barrier) \
    X(GOMP_sections_end_cancel, barrier) \
    X(GOMP_single_copy_start, wait) \
    X(GOMP_single_copy_end, wait) \
    X(GOMP_workshare_task_reduction_unregister, wait) \
    X(GOMP_taskwait, wait) \
    X(GOMP_taskwait_depend, wait) \
    X(GOMP_taskgroup_end, wait) \
    X(GOMP_critical_start, lock) \
    X(GOMP_critical_name_start, lock) \
    X(GOMP_ordered_start, lock) \
    X(GOMP_task, task) \
    X(GOMP_taskloop, taskloop) \
    X(GOMP_taskloop_ull, taskloop) \
    X(GOMP_parallel, parallel) \
    X(GOMP_parallel_reductions, parallel) \
    X(GOMP_parallel_sections, parallel) \
    X(GOMP_parallel_loop_static, parallel) \
    X(GOMP_parallel_loop_dynamic, parallel) \
    X(GOMP_parallel_loop_guided, parallel) \
    X(GOMP_parallel_loop_runtime, parallel) \
    X(GOMP_parallel_loop_nonmonotonic_dynamic, parallel) \
    X(GOMP_parallel_loop_nonmonotonic_guided, parallel) \
    X(GOMP_parallel_loop_nonmonotonic_runtime, parallel) \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime, parallel)
/* clang-format on */

/* The runtime calls a thunk in place of a region's or a task's function, with the same argument.
 * Thunk i calls pm_gomp_run(argument, i), so no data has to be wrapped or passed between cores. */
#define PM_GOMP_THUNK_BITS 12
#define PM_GOMP_THUNK_BYTES 16

#ifndef __ASSEMBLER__
enum pm_gomp_entry {
#define PM_NUMBER(name, wrapper) PM_##name,
    PM_GOMP_ENTRIES(PM_NUMBER)
#undef PM_NUMBER
        PM_GOMP_EXPORTS,
    PM_omp_get_level = PM_GOMP_EXPORTS,
    PM_omp_get_thread_num,
    PM_omp_get_num_threads,
    PM_GOMP_FUNCTIONS
};

#pragma GCC visibility push(hidden)
extern void *_Atomic pm_gomp_targets[PM_GOMP_EXPORTS];
extern const char pm_gomp_thunks[];
void *pm_gomp_route(unsigned entry, const void *caller);
void pm_gomp_run(void *argument, unsigned thunk);
#pragma GCC visibility pop
#endif

#endif
