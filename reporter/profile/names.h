/* Numbers the functions and source lines that the frames of all ranks stand for. */
#ifndef PM_NAMES_H
#define PM_NAMES_H

#include "lib/profile/format.h"
#include "reporter/profile/index.h"
#include "reporter/symbols/symbols.h"

enum pm_time_kind { PM_USEFUL_TIME, PM_MPI_TIME, PM_OPENMP_TIME, PM_TIME_KINDS };

/* Functions 0 to 2 are "[other]", "[MPI]" and "[OpenMP runtime]": one for each pm_time_kind. */
enum { PM_UNKNOWN_CALLERS = PM_TIME_KINDS };

enum pm_code {
    PM_PROGRAM_CODE,
    PM_SYSTEM_CODE, /* libc and the like, whose time is charged to the caller */
    PM_OPENMP_CODE,
    PM_OWN_CODE, /* the preload */
};

struct pm_profiled_function {
    struct pm_name name;
    const char *module, *file; /* without folders; NULL if unknown */
    enum pm_time_kind kind;
    enum pm_code code;
};

/* Line 0 stands for none. */
struct pm_profiled_line {
    uint32_t function;
    const char *file;
    int number;
    uint64_t self, charged; /* samples; `charged` includes those in system code called from it */
};

/* What one frame stands for. */
struct pm_place {
    enum pm_code code;
    bool is_query;                        /* an omp_get_ function, whose callees are not waiting */
    bool is_main;                         /* main(), whose callers are left out */
    int count;                            /* in MPI, 0 unless it is one of MPI's calls */
    uint32_t functions[PM_SOURCE_FRAMES]; /* outermost first */
    uint32_t line;
};

struct pm_names {
    struct pm_index functions, lines, places, modules;
};

void pm_names_start(struct pm_names *names);
void pm_names_free(struct pm_names *names);

/* The number of the module at a path. */
uint32_t pm_names_module(struct pm_names *names, const char *path);

struct pm_place pm_names_place(struct pm_names *names, uint32_t module, struct pm_frame frame);

static inline struct pm_profiled_function *pm_names_function(const struct pm_names *names,
                                                             uint32_t number)
{
    return (struct pm_profiled_function *)names->functions.rows + number;
}

static inline struct pm_profiled_line *pm_names_line(const struct pm_names *names, uint32_t number)
{
    return (struct pm_profiled_line *)names->lines.rows + number;
}

#endif
