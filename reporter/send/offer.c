/* The user's side of the hand-over. */
#include <dirent.h>
#include <fnmatch.h>
#include <ftw.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "reporter/report/report.h"
#include "reporter/send/handover.h"
#include "reporter/util/install.h"

/* `option` may be NULL, and then so is `ended`. */
static void run_finish(const char *job, const char *into, const char *option, char **ended)
{
    char program[PATH_MAX];
    struct pm_error error;
    size_t count = 0;
    pid_t child;

    while (ended && ended[count])
        count++;
    const char *start[] = {program, "--job", job, "--into", into, option};
    const char **argv = calloc(sizeof start / sizeof *start + count + 1, sizeof *argv);
    if (!argv)
        return;
    memcpy(argv, start, sizeof start);
    for (size_t i = 0; i < count; i++)
        argv[sizeof start / sizeof *start + i] = ended[i];
    if (pm_install_path("popmeter-finish", program, &error) < 0)
        pm_warn("%s", error.text);
    else if (posix_spawn(&child, program, NULL, NULL, (char **)argv, environ) != 0)
        pm_warn("cannot run %s", program);
    else
        waitpid(child, NULL, 0);
    free(argv);
}

static void report_pages(const struct pm_handover *handover, const char *into, const char *option,
                         char **ended)
{
    const char *own = pm_record_text(&handover->job, "SLURM_JOB_ID");
    const char *whole = pm_record_text(&handover->job, "SLURM_HET_JOB_ID");

    if (!own || !pm_has_pages(handover->config, handover->user.uid))
        return;
    run_finish(own, into, option, ended);
    /* The pages of a heterogeneous job carry the id of their component or of the whole. */
    if (whole && strcmp(own, whole) != 0)
        run_finish(whole, into, option, ended);
}

/* Fails if the other side has not taken it. What cannot be a report is only removed. */
static int offer_file(int folder, const char *name, int peer)
{
    int status = 0, fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat file;
    char answer;

    if (fd >= 0 && fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_uid == getuid() &&
        file.st_size <= PM_REPORT_BYTES_MAX) {
        uint32_t size = file.st_size;
        if (write(peer, &size, sizeof size) != sizeof size ||
            sendfile(peer, fd, NULL, size) != (ssize_t)size || read(peer, &answer, 1) != 1)
            status = -1;
    }
    if (fd >= 0)
        close(fd);
    if (status == 0)
        unlinkat(folder, name, 0);
    return status;
}

static int offer_folder(const char *path, int peer, struct pm_error *error)
{
    DIR *folder = opendir(path);
    int status = 0;

    if (!folder)
        return pm_fail(error, "cannot read %s: %m", path);
    for (const struct dirent *entry; status == 0 && (entry = readdir(folder));)
        if (fnmatch("*.json", entry->d_name, FNM_PERIOD) == 0 &&
            offer_file(dirfd(folder), entry->d_name, peer) < 0)
            status = pm_fail(error, "%s/%s was not spooled", path, entry->d_name);
    closedir(folder);
    return status;
}

int pm_handover_offer(const struct pm_handover *handover, int peer, struct pm_error *error)
{
    const struct pm_config *config = handover->config;
    char snapshots[PATH_MAX + 16], step[32];

    setenv("POPMETER_PAGE_DIR", pm_config_page_dir(config), 1);
    setenv("POPMETER_HANDOVER", handover->folder, 1);
    if (config->path && access(config->path, R_OK) == 0)
        setenv("POPMETER_CONFIG", config->path, 1);
    chmod(handover->folder, 0700);
    snprintf(step, sizeof step, "--step=%s", handover->step);
    if (*handover->ended)
        report_pages(handover, handover->folder, step, handover->ended);
    report_pages(handover, handover->folder, NULL, NULL);
    if (offer_folder(handover->folder, peer, error) < 0)
        return -1;
    if (!handover->snapshot)
        return 0;
    /* Apart, so that no snapshot replaces the report of a run that finishes meanwhile. */
    snprintf(snapshots, sizeof snapshots, "%s/.snapshots", handover->folder);
    mkdir(snapshots, 0700);
    report_pages(handover, snapshots, "--snapshot", NULL);
    int status = offer_folder(snapshots, peer, error);
    rmdir(snapshots);
    return status;
}

static bool has_unlocked;

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place)
{
    if ((kind == FTW_DNR || kind == FTW_DP) && (file->st_mode & 0700) != 0700)
        has_unlocked |= chmod(path, 0700) == 0;
    if (place->level > 0)
        remove(path);
    return 0;
}

void pm_handover_clean(const struct pm_handover *handover)
{
    do {
        has_unlocked = false;
        nftw(handover->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    } while (has_unlocked);
}
