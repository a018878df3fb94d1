/* The figures of the time outside MPI, as summaries and reports hold them: seconds, but for the
 * last two. The first three add up to the useful time of the POP model. NAN stands for "not
 * measured". */
#ifndef PM_OUTSIDE_H
#define PM_OUTSIDE_H

/* After the first, in the order of enum pm_activity_total, which describes them. */
enum pm_outside_figure {
    PM_OUTSIDE_COMPUTING,
    PM_OUTSIDE_BLOCKED,
    PM_OUTSIDE_RUNNABLE,
    PM_OUTSIDE_KERNEL,
    PM_OUTSIDE_FILE_WAIT,
    PM_OUTSIDE_FILE_KERNEL,
    PM_OUTSIDE_FILE_BYTES,
    PM_OUTSIDE_FILE_CALLS,
    PM_OUTSIDE_FIGURES
};

struct pm_outside {
    double of[PM_OUTSIDE_FIGURES];
};

static inline void pm_outside_add(struct pm_outside *into, const struct pm_outside *from)
{
    for (int i = 0; i < PM_OUTSIDE_FIGURES; i++)
        into->of[i] += from->of[i];
}

static inline struct pm_outside pm_outside_times(struct pm_outside outside, double factor)
{
    for (int i = 0; i < PM_OUTSIDE_FIGURES; i++)
        outside.of[i] *= factor;
    return outside;
}

static inline struct pm_outside pm_outside_unmeasured(void)
{
    return pm_outside_times((struct pm_outside){{0}}, __builtin_nan(""));
}

#endif
