#include "reporter/report/outside.h"

#include <math.h>

#include "reporter/base/json.h"
#include "reporter/base/values.h"

static const char *const keys[PM_OUTSIDE_FIGURES] = {
    [PM_OUTSIDE_COMPUTING] = "computing_s", [PM_OUTSIDE_BLOCKED] = "blocked_s",
    [PM_OUTSIDE_RUNNABLE] = "runnable_s",   [PM_OUTSIDE_KERNEL] = "kernel_s",
    [PM_OUTSIDE_FILE_WAIT] = "file_wait_s", [PM_OUTSIDE_FILE_KERNEL] = "file_kernel_s",
    [PM_OUTSIDE_FILE_BYTES] = "file_bytes", [PM_OUTSIDE_FILE_CALLS] = "file_calls",
};

void pm_outside_set(json_t *holder, const struct pm_outside *sum, double ranks)
{
    json_t *object = isnan(sum->of[PM_OUTSIDE_COMPUTING]) ? json_null() : json_object();

    for (int i = 0; i < PM_OUTSIDE_FIGURES && json_is_object(object); i++) {
        double mean = sum->of[i] / fmax(ranks, 1);

        json_object_set_new(object, keys[i],
                            i < PM_OUTSIDE_FILE_BYTES ? pm_value_seconds(mean)
                                                      : pm_json_real(mean < 0 ? 0 : mean));
    }
    json_object_set_new(holder, "outside_mpi", object);
}

struct pm_outside pm_outside_get(const json_t *holder)
{
    const json_t *object = json_object_get(holder, "outside_mpi");
    struct pm_outside outside;

    for (int i = 0; i < PM_OUTSIDE_FIGURES; i++)
        outside.of[i] = pm_json_number(object, keys[i]);
    return outside;
}

double pm_outside_file_io(const json_t *holder)
{
    return pm_json_number(holder, "outside_mpi.file_wait_s") +
           pm_json_number(holder, "outside_mpi.file_kernel_s");
}

double pm_outside_sleep(const json_t *holder)
{
    double useful = pm_json_number_or(holder, "useful_s.mean", pm_json_number(holder, "useful_s"));
    double blocked = pm_json_number_or(holder, "outside_mpi.blocked_s",
                                       useful - pm_json_number(holder, "outside_mpi.computing_s"));
    double sleep = blocked - pm_json_number_or(holder, "outside_mpi.file_wait_s", 0);

    return sleep < 0 ? 0 : sleep;
}

double pm_outside_work(const json_t *holder, double useful)
{
    double work = pm_json_number_or(holder, "outside_mpi.computing_s", useful) -
                  pm_json_number_or(holder, "outside_mpi.file_kernel_s", 0);

    return work < 0 ? 0 : work;
}
