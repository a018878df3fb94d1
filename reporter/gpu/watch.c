#include "reporter/gpu/watch.h"

#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "reporter/base/seconds.h"
#include "reporter/gpu/usage.h"

/* The GPUs are read whenever the job has grown older by this share, within these limits. */
#define INTERVAL_SHARE 0.02
#define INTERVAL_MIN_S 0.2
#define INTERVAL_MAX_S 1.0
/* NVML's utilisation looks back by up to this long. */
#define LOOK_BACK_S 1.0

enum { KNOWN_PROCESSES = 512, ROUNDS_REMEMBERED = 64, ROUNDS_BETWEEN_SEARCHES = 8 };

static struct {
    pthread_mutex_t lock; /* of the usage; never held during a call to a driver */
    struct pm_gpu_usage usage;
    const struct pm_gpu_request *request;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The thread's own. */
struct sampler {
    const struct pm_gpu_request *request;
    struct pm_gpu_inventory inventory;
    struct pm_gpu_choice choice;
    double began; /* when the drivers had started */
    unsigned round;
    struct pm_gpu_reading readings[PM_GPUS_MAX];
    struct known_process {
        pid_t pid;
        unsigned until; /* the round */
        enum pm_ownership ownership;
    } known[KNOWN_PROCESSES];
};

/* Remembered for a while, since reading a process's environment takes a lock of its memory. */
static enum pm_ownership owner_of(struct sampler *sampler, pid_t pid)
{
    struct known_process *known = &sampler->known[(unsigned)pid % KNOWN_PROCESSES];

    if (known->pid != pid || known->until <= sampler->round)
        *known = (struct known_process){pid, sampler->round + ROUNDS_REMEMBERED,
                                        pm_gpu_owner_of(&sampler->request->owner, pid)};
    return known->ownership;
}

struct company {
    bool is_known;
    uint32_t of[PM_OWNER_UNSEEN + 1]; /* processes; of another's, only those that compute */
};

static struct company company_on(struct sampler *sampler, const struct pm_gpu_device *device)
{
    struct pm_gpu_process processes[PM_GPU_PROCESSES_MAX];
    int count = device->list_processes(device, processes);
    struct company company = {.is_known = count >= 0};

    for (int i = 0; i < count; i++) {
        enum pm_ownership ownership = owner_of(sampler, processes[i].pid);

        company.of[ownership] += processes[i].computes || ownership == PM_OWNED_BY_JOB;
    }
    return company;
}

/* Keeps of a reading only what is the job's. `last` is the one before. */
static struct pm_gpu_reading read_gpu(struct sampler *sampler, const struct pm_gpu_device *device,
                                      const struct pm_gpu_reading *last)
{
    struct pm_gpu_reading reading = device->read(device);

    if (reading.fault)
        return reading;
    struct company company = company_on(sampler, device);
    bool is_allocated = sampler->request->allocation;
    uint32_t doubtful = company.of[PM_OWNED_BY_USER] + company.of[PM_OWNER_UNSEEN];

    if (!company.is_known)
        return (struct pm_gpu_reading){.fault = PM_GPU_FAILED};
    if (company.of[PM_OWNED_BY_OTHER] || (doubtful && !is_allocated))
        return (struct pm_gpu_reading){.fault = PM_GPU_SHARED};
    reading.processes = company.of[PM_OWNED_BY_JOB] + company.of[PM_OWNED_BY_USER];
    /* A process may come and go between two readings. But the first ones may show the last job. */
    bool may_be_missed = is_allocated && reading.busy >= PM_GPU_BUSY_MIN &&
                         pm_monotonic_seconds() > sampler->began + LOOK_BACK_S;
    if (!reading.processes && !last->processes && !may_be_missed)
        reading.busy = reading.memory_bytes = 0;
    return reading;
}

static bool is_chosen(const struct pm_gpu_choice *choice, const struct pm_gpu_device *device)
{
    for (int i = 0; i < choice->count; i++)
        if (choice->gpus[i].device == device)
            return true;
    return false;
}

/* Where no cgroup confines a job, it can use other GPUs than its own: by choice, or because CUDA
 * numbers them otherwise than Slurm does. Its own would then pass for idle. */
static bool has_strayed(struct sampler *sampler)
{
    const struct pm_gpu_inventory *inventory = &sampler->inventory;
    bool has_empty_gpu = false;

    for (int i = 0; i < sampler->choice.count; i++)
        has_empty_gpu |= !sampler->readings[i].fault && !sampler->readings[i].processes;
    for (const struct pm_gpu_device *device = inventory->devices;
         has_empty_gpu && device < inventory->devices + inventory->count; device++)
        if (!device->fault && !is_chosen(&sampler->choice, device) &&
            company_on(sampler, device).of[PM_OWNED_BY_JOB])
            return true;
    return false;
}

static void take_readings(struct sampler *sampler)
{
    for (int i = 0; i < sampler->choice.count; i++) {
        const struct pm_gpu_chosen *gpu = &sampler->choice.gpus[i];

        sampler->readings[i] = gpu->fault ? (struct pm_gpu_reading){.fault = gpu->fault}
                                          : read_gpu(sampler, gpu->device, &sampler->readings[i]);
    }
}

static void place_gpus(const struct pm_gpu_choice *choice)
{
    for (int i = 0; i < choice->count; i++) {
        struct pm_gpu_use *use = pm_gpu_usage_place(&shared.usage, i, choice->gpus[i].index);

        if (choice->gpus[i].device)
            use->label = choice->gpus[i].device->label;
    }
}

/* Returns the age of the usage, or NAN if the watch has been stopped. */
static double publish(const struct sampler *sampler, bool strayed)
{
    struct pm_gpu_usage *usage = &shared.usage;
    double age = NAN;

    pthread_mutex_lock(&shared.lock);
    if (usage->sampling) {
        place_gpus(&sampler->choice);
        usage->strayed |= strayed;
        pm_gpu_usage_add(usage, sampler->readings, pm_monotonic_seconds());
        pm_gpu_usage_store(sampler->request->file, usage);
        age = usage->updated - usage->started;
    }
    pthread_mutex_unlock(&shared.lock);
    return age;
}

static void *sample(void *unused)
{
    static struct sampler sampler;
    const struct pm_gpu_request *request = sampler.request = shared.request;

    pm_gpu_find_nvidia(&sampler.inventory, request->nvml_library);
    pm_gpu_find_amd(&sampler.inventory);
    if (request->allocation)
        pm_gpu_choose_allocated(&sampler.choice, &sampler.inventory, request->allocation);
    else
        pm_gpu_choose_visible(&sampler.choice, &sampler.inventory);
    if (!sampler.choice.count)
        _exit(0);
    sampler.began = pm_monotonic_seconds();
    for (;; sampler.round++) {
        take_readings(&sampler);
        double age = publish(&sampler,
                             sampler.round % ROUNDS_BETWEEN_SEARCHES == 1 && has_strayed(&sampler));
        if (isnan(age))
            break;
        /* The interval varies, so that it does not fall in step with the program's loop. */
        double interval = fmin(fmax(INTERVAL_SHARE * age, INTERVAL_MIN_S), INTERVAL_MAX_S);
        poll(NULL, 0, (int)(interval * (750 + 500 * drand48())));
    }
    return unused;
}

int pm_gpu_watch_start(const struct pm_gpu_request *request)
{
    struct pm_gpu_choice listed = {0};
    pthread_t thread;

    shared.request = request;
    pm_gpu_usage_load(request->file, &shared.usage);
    pm_gpu_usage_begin(&shared.usage, pm_monotonic_seconds(), pm_clock_seconds(CLOCK_REALTIME));
    /* Written now, so that the job's GPUs are known even if their driver never answers. */
    if (request->allocation)
        pm_gpu_list_allocated(&listed, request->allocation->indexes);
    place_gpus(&listed);
    pm_gpu_usage_store(request->file, &shared.usage);
    int cause = pthread_create(&thread, NULL, sample, NULL);
    return cause ? cause : pthread_detach(thread);
}

bool pm_gpu_watch_stop(void)
{
    pthread_mutex_lock(&shared.lock);
    bool answers = pm_gpu_usage_extend(&shared.usage, pm_monotonic_seconds());
    shared.usage.sampling = false;
    pm_gpu_usage_store(shared.request->file, &shared.usage);
    pthread_mutex_unlock(&shared.lock);
    return answers;
}
