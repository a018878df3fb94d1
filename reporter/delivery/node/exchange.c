#include "reporter/delivery/node/exchange.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/model/pack.h"
#include "lib/profile/gather.h"
#include "reporter/analysis/job.h"
#include "reporter/base/file.h"
#include "reporter/delivery/gather/message.h"
#include "reporter/report/report.h"

/* Enough for the kernel to try twice, should thousands of nodes fill the gatherer's backlog. */
static const double CONNECT_SECONDS = 3, CONNECT_AGAIN_SECONDS = 0.3, REPORT_SECONDS = 1;
static const double BRIEF_SECONDS = 1.5;

/* A timeout is noted in the job's folder, so that behind a firewall only the first try waits long.
 * Later ones wait for `again_seconds`, and with 0 do not try. */
static int connect_noting(const char *supervisor, const char *job_dir, double seconds,
                          double again_seconds, double deadline, struct pm_error *error)
{
    char note[PATH_MAX];

    snprintf(note, sizeof note, "%s/.unreachable", job_dir);
    if (*job_dir && access(note, F_OK) == 0 && (seconds = again_seconds) == 0)
        return pm_fail(error, "the gatherer has not answered before");
    int gatherer = pm_gatherer_connect(supervisor, seconds, deadline, error);
    if (gatherer < 0 && errno == ETIMEDOUT && *job_dir)
        mknod(note, S_IFREG | 0600, 0);
    return gatherer;
}

int pm_exchange_open(const struct pm_run *run, double deadline, struct pm_error *error)
{
    return connect_noting(run->info.supervisor, run->info.job_dir, CONNECT_SECONDS,
                          CONNECT_AGAIN_SECONDS, deadline, error);
}

int pm_exchange_open_briefly(const char *supervisor, const char *job_dir)
{
    struct pm_error ignored;

    return connect_noting(supervisor, job_dir, BRIEF_SECONDS, 0,
                          pm_monotonic_seconds() + BRIEF_SECONDS, &ignored);
}

/* Returns the flags of the answer, or `flags` if none comes. */
static uint32_t send_text(int gatherer, enum pm_message_kind kind, uint32_t flags, const char *text)
{
    struct pm_message message = {{kind, flags, .sizes = {strlen(text)}}, {(char *)text}};
    double deadline = pm_monotonic_seconds() + REPORT_SECONDS;
    struct pm_header answer;

    return pm_message_send(gatherer, &message, deadline) == 0 &&
                   pm_receive_bytes(gatherer, &answer, sizeof answer, deadline) == 0
               ? answer.flags
               : flags;
}

void pm_exchange_record(const char *supervisor, const char *job_dir, const char *text)
{
    int gatherer = pm_exchange_open_briefly(supervisor, job_dir);

    if (gatherer >= 0) {
        send_text(gatherer, PM_MESSAGE_RECORD, 0, text);
        close(gatherer);
    }
}

bool pm_exchange_digest(int gatherer, const json_t *report, bool can_spare)
{
    json_t *digest = pm_run_digest(report);
    char *text = digest ? pm_report_dump(digest) : NULL;
    uint32_t flags = can_spare ? PM_PRINT_BOX : 0;
    bool spares = text && send_text(gatherer, PM_MESSAGE_DIGEST, flags, text) != flags;

    free(text);
    json_decref(digest);
    return spares;
}

struct pm_header pm_exchange_header(const struct pm_run *run, enum pm_message_kind kind)
{
    const struct pm_run_info *info = &run->info;

    return (struct pm_header){.kind = kind,
                              .launch = info->launch,
                              .node = run->node,
                              .tasks = info->local_tasks > run->set.count ? info->local_tasks
                                                                          : run->set.count};
}

struct profiles {
    void *gathered;
    int ranks;
};

static void add_profile(int folder, const char *name, void *data)
{
    struct profiles *profiles = data;
    struct stat file;
    int fd = pm_has_suffix(name, PM_PROFILE_SUFFIX)
                 ? openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
                 : -1;

    if (fd < 0)
        return;
    void *record =
        fstat(fd, &file) < 0 ? MAP_FAILED : mmap(NULL, file.st_size, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    if (record == MAP_FAILED)
        return;
    if (profiles->gathered || (profiles->gathered = calloc(1, PM_GATHER_BYTES)))
        pm_gather_add(profiles->gathered, record, file.st_size, profiles->ranks);
    munmap(record, file.st_size);
}

int pm_exchange_part(int gatherer, const struct pm_run *run, const struct pm_summary *summary,
                     struct pm_message *answer, double deadline, struct pm_error *error)
{
    struct pm_message part = {.header = pm_exchange_header(run, PM_MESSAGE_PART)};
    struct profiles profiles = {NULL, run->info.world_size};
    size_t size = 0;
    int status = 0;

    pm_folder_each(run->folder, add_profile, &profiles);
    part.bodies[0] = pm_pack(summary, sizeof *summary, &size);
    part.bodies[1] = profiles.gathered;
    part.header.sizes[0] = size;
    part.header.sizes[1] = profiles.gathered ? pm_gather_pack(profiles.gathered) : 0;
    if (!part.bodies[0] || pm_message_send(gatherer, &part, deadline) < 0 ||
        pm_message_receive(gatherer, answer, deadline) < 0)
        status = pm_fail(error, "the nodes' summaries were not gathered: %m");
    pm_message_free(&part);
    return status;
}

int pm_exchange_take_lead(const struct pm_run *run, const struct pm_message *lead,
                          struct pm_summary *summary, struct pm_error *error)
{
    const uint32_t *sizes = lead->header.sizes;
    char path[PATH_MAX + 16];

    if (pm_unpack(lead->bodies[0], sizes[0], summary, sizeof *summary) < 0 ||
        !pm_summary_is_valid(summary))
        return pm_fail(error, "the merge of the nodes' summaries is damaged");
    snprintf(path, sizeof path, "%s/" PM_PROFILE_GATHERED, run->path);
    if (sizes[1] && pm_file_replace(path, lead->bodies[1], sizes[1], 0600, error) < 0)
        pm_warn("the profile covers one node only: %s", error->text);
    return 0;
}

/* Waits for the answer so that the box comes before the job's next output. A timeout counts as
 * success, because a slow gatherer will still print the box. */
bool pm_exchange_report(int gatherer, const struct pm_run *run, uint32_t flags, const char *path,
                        const char *text)
{
    struct pm_message report = {pm_exchange_header(run, PM_MESSAGE_REPORT),
                                {(char *)path, (char *)text}};
    double deadline = pm_monotonic_seconds() + REPORT_SECONDS;
    struct pm_header answer;

    report.header.flags = flags;
    report.header.sizes[0] = path ? strlen(path) : 0;
    report.header.sizes[1] = text ? strlen(text) : 0;
    return pm_message_send(gatherer, &report, deadline) == 0 &&
           (pm_receive_bytes(gatherer, &answer, sizeof answer, deadline) == 0 ||
            errno == ETIMEDOUT);
}
