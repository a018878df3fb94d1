#include "spank/gpu_sampler.h"

#include <errno.h>
#include <poll.h>
#include <sys/file.h>

#include "reporter/base/json.h"
#include "reporter/delivery/job/facts.h"
#include "reporter/gpu/watch.h"

struct files {
    int lock, usage, presence, job_folder;
};

/* All are opened while the step that has started us waits, so the job's folder is still there. */
static int open_files(int records, struct files *files, struct pm_error *error)
{
    const int flags = O_CREAT | O_RDWR | O_NOFOLLOW | O_CLOEXEC;

    *files = (struct files){openat(records, PM_GPU_LOCK, flags, 0600),
                            openat(records, PM_GPU_FILE, flags, 0644),
                            openat(records, PM_PRESENCE, O_RDONLY | O_NONBLOCK | O_CLOEXEC),
                            openat(records, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (files->lock < 0 || files->usage < 0 || files->presence < 0 || files->job_folder < 0)
        return pm_fail(error, "cannot sample the job's GPUs: %m");
    return 0;
}

static struct pm_gpu_allocation allocation_of(const struct pm_record *job, const char *indexes)
{
    const char *node = pm_record_text(job, "SLURMD_NODENAME");
    const char *uuids = pm_record_text(job, "CUDA_VISIBLE_DEVICES");
    struct pm_error ignored; /* the GPUs are then not found, which their rows say */
    json_t *layout = pm_facts_ask_gres_conf(node ? node : "", &ignored);

    return (struct pm_gpu_allocation){indexes,
                                      uuids ? uuids : pm_record_text(job, "ROCR_VISIBLE_DEVICES"),
                                      pm_json_text_or(layout, "files", ""),
                                      (int)pm_json_number_or(layout, "order", PM_GRES_AS_LISTED)};
}

/* Returns with the lock under which steps enter, so the next one finds this sampler gone. */
static void wait_for_last_step(const struct files *files)
{
    for (;;) {
        poll(&(struct pollfd){files->presence, POLLIN, 0}, 1, -1);
        flock(files->job_folder, LOCK_EX);
        if (read(files->presence, &(char){0}, 1) == 0)
            return;
        flock(files->job_folder, LOCK_UN);
    }
}

int pm_gpu_sampler_run(const struct pm_handover *handover, struct pm_error *error)
{
    static struct pm_gpu_allocation allocation;
    static struct pm_gpu_request request;
    const struct pm_record *job = &handover->job;
    const char *indexes = pm_record_text(job, PM_RECORD_GPUS);
    const char *id = pm_record_text(job, "SLURM_JOB_ID");
    struct files files;

    if (!indexes || !id)
        return 0;
    if (open_files(handover->records, &files, error) < 0)
        return -1;
    if (flock(files.lock, LOCK_EX | LOCK_NB) < 0)
        return 0;
    if (pm_detach(error) < 0)
        return -1;
    allocation = allocation_of(job, indexes);
    request = (struct pm_gpu_request){
        handover->config->gpu.nvml_library,
        &allocation,
        {handover->user.uid, "SLURM_JOB_ID", {id, pm_record_text(job, "SLURM_HET_JOB_ID")}},
        files.usage};
    if ((errno = pm_gpu_watch_start(&request)))
        return pm_fail(error, "cannot sample the job's GPUs: %m");
    wait_for_last_step(&files);
    /* A thread that cannot be killed keeps the lock, so that later steps add no more of its kind.
     */
    if (pm_gpu_watch_stop())
        flock(files.lock, LOCK_UN);
    flock(files.job_folder, LOCK_UN);
    return 0;
}
