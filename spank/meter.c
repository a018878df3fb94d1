/* Reads the CPU time and memory of this slurmstepd's step, and adds them to the node's usage. See
 * reporter/delivery/job/usage.h. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/model/script.h"
#include "reporter/base/seconds.h"
#include "spank/cgroup.h"
#include "spank/plugin.h"
#include "spank/tasks.h"

static struct {
    pthread_mutex_t lock; /* between slurmstepd's own thread and the watcher */
    /* Opened at the start, because slurmstepd gives up root for a while as it starts tasks. */
    int folder, file;
    uid_t uid;
    double helpers_cpu_s; /* of the children that had ended before the tasks began */
    struct pm_step_usage step;
    struct pm_node_usage node; /* as it was last written */
} meter = {.lock = PTHREAD_MUTEX_INITIALIZER, .folder = -1, .file = -1};

/* The members of a list such as "0-3,8". */
static uint32_t count_listed(const char *list)
{
    uint32_t count = 0;

    for (char *at = (char *)list; at && *at >= '0' && *at <= '9'; at += *at == ',') {
        unsigned long from = strtoul(at, &at, 10);
        count += (*at == '-' ? strtoul(at + 1, &at, 10) : from) - from + 1;
    }
    return count;
}

static void name_program(spank_t spank, char name[PM_PROGRAM_SIZE])
{
    char words[4096], **argv = NULL;
    size_t size = 0;
    int argc = 0;

    if (spank_get_item(spank, S_JOB_ARGV, &argc, &argv) != ESPANK_SUCCESS || argc < 1)
        return;
    for (int i = 0; i < argc && strlen(argv[i]) < sizeof words - size; i++)
        size = (size_t)(stpcpy(words + size, argv[i]) + 1 - words);
    const char *script = pm_script_name(basename(argv[0]), words, size);
    snprintf(name, PM_PROGRAM_SIZE, "%s", script ? script : basename(argv[0]));
}

static struct pm_step_usage describe_step(spank_t spank, enum pm_step_kind kind)
{
    struct pm_step_usage step = {.kind = kind};
    char *of_job = NULL, *of_step = NULL;
    uint32_t node = 0;
    uint16_t cpus = 0;

    spank_get_item(spank, S_JOB_NNODES, &step.nodes);
    spank_get_item(spank, S_JOB_NODEID, &node);
    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &step.tasks);
    spank_get_item(spank, S_JOB_NCPUS, &cpus);
    spank_get_item(spank, S_JOB_ALLOC_CORES, &of_job);
    spank_get_item(spank, S_STEP_ALLOC_CORES, &of_step);
    step.leads = node == 0;
    step.cpus = cpus;
    step.cores = count_listed(of_step);
    step.job_cores = count_listed(of_job);
    if (kind == PM_STEP_SRUN)
        name_program(spank, step.program);
    return step;
}

static struct pm_step_reading read_ended_children(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_CHILDREN, &usage);
    return (struct pm_step_reading){
        .cpu_s = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                 1e-6 * (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec),
        .peak_memory = 1024.0 * (double)usage.ru_maxrss};
}

/* From the step's cgroup where it tells, and else from its processes. */
static struct pm_step_reading read_step(void)
{
    struct pm_step_reading reading = pm_cgroup_read_step();

    if (reading.from_cgroup && fmax(reading.memory, reading.peak_memory) > 0)
        return reading;
    /* In this order, a task that ends meanwhile is missed for once, and never counted twice. */
    struct pm_step_reading ended = read_ended_children(), alive = pm_tasks_read(meter.uid);
    reading.cpu_s =
        reading.from_cgroup ? reading.cpu_s : ended.cpu_s - meter.helpers_cpu_s + alive.cpu_s;
    reading.memory = alive.memory;
    reading.peak_memory = ended.peak_memory;
    return reading;
}

static void load_node(void)
{
    pm_lock(meter.folder);
    if (pread(meter.file, &meter.node, sizeof meter.node, 0) != sizeof meter.node ||
        meter.node.magic != PM_USAGE_MAGIC)
        meter.node = (struct pm_node_usage){.magic = PM_USAGE_MAGIC,
                                            .started_unix_s = pm_clock_seconds(CLOCK_REALTIME)};
}

static bool store_node(void)
{
    bool stored = pwrite(meter.file, &meter.node, sizeof meter.node, 0) == sizeof meter.node;

    pm_unlock(meter.folder);
    return stored;
}

static void close_files(void)
{
    if (meter.file >= 0)
        close(meter.file);
    if (meter.folder >= 0)
        close(meter.folder);
    meter.file = meter.folder = -1;
}

int pm_meter_start(const struct pm_job *job, spank_t spank, enum pm_step_kind kind,
                   struct pm_error *error)
{
    char path[PATH_MAX + 8];

    snprintf(path, sizeof path, "%s/" PM_USAGE_FILE, job->node);
    meter.uid = job->uid;
    meter.helpers_cpu_s = read_ended_children().cpu_s;
    meter.step = describe_step(spank, kind);
    /* The lock is on the job's folder, since the user can open the file and so could hold root. */
    meter.folder = open(job->folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    meter.file = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (meter.folder >= 0 && meter.file >= 0 && fchmod(meter.file, 0644) == 0) {
        load_node();
        pm_usage_begin(&meter.node, &meter.step, pm_monotonic_seconds());
        if (store_node())
            return 0;
    }
    pm_fail(error, "cannot write %s: %m", path);
    close_files();
    return -1;
}

double pm_meter_look(void)
{
    pthread_mutex_lock(&meter.lock);
    if (meter.file >= 0 && pm_monotonic_seconds() >= pm_usage_due(&meter.step)) {
        struct pm_step_reading reading = read_step();
        load_node();
        pm_usage_update(&meter.node, &meter.step, reading, pm_monotonic_seconds());
        store_node();
    }
    double due = meter.file >= 0 ? pm_usage_due(&meter.step) : INFINITY;
    pthread_mutex_unlock(&meter.lock);
    return due;
}

const struct pm_node_usage *pm_meter_stop(int status)
{
    pthread_mutex_lock(&meter.lock);
    bool was_running = meter.file >= 0;
    if (was_running) {
        struct pm_step_reading reading = read_step();
        load_node();
        pm_usage_update(&meter.node, &meter.step, reading, pm_monotonic_seconds());
        pm_usage_end(&meter.node, &meter.step, status, pm_monotonic_seconds());
        store_node();
        close_files();
    }
    pthread_mutex_unlock(&meter.lock);
    return was_running ? &meter.node : NULL;
}
