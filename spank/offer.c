/* The user's side of the hand-over: reads the reports and sends them. See handover.h. */
#include <dirent.h>
#include <fnmatch.h>
#include <ftw.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "lib/pages/folder.h"
#include "lib/pages/image.h"
#include "reporter/base/child.h"
#include "reporter/report/report.h"
#include "spank/handover.h"

/* `option` may be NULL, and then so is `ended`. */
static void run_finish(const char *job, const char *into, const char *option, char **ended)
{
    struct pm_error error;
    size_t count = 0;

    while (ended && ended[count])
        count++;
    const char *start[] = {"popmeter-finish", "--job", job, "--into", into, option};
    const char **argv = calloc(sizeof start / sizeof *start + count + 1, sizeof *argv);
    if (!argv)
        return;
    memcpy(argv, start, sizeof start);
    for (size_t i = 0; i < count; i++)
        argv[sizeof start / sizeof *start + i] = ended[i];
    if (pm_spawn_and_wait(argv[0], argv, &error) < 0)
        pm_warn("%s", error.text);
    free(argv);
}

static void note_marker(int folder, const char *name, void *found)
{
    (void)folder;
    *(bool *)found |= pm_has_suffix(name, PM_MARKER_SUFFIX);
}

static bool has_pages(const struct pm_handover *handover)
{
    int folder = open(handover->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool found = false;

    if (folder >= 0) {
        pm_folder_each(folder, note_marker, &found);
        close(folder);
    }
    return found;
}

static void report_pages(const struct pm_handover *handover, const char *into, const char *option,
                         char **ended)
{
    const char *own = pm_record_text(&handover->job, "SLURM_JOB_ID");
    const char *whole = pm_record_text(&handover->job, "SLURM_HET_JOB_ID");

    if (!own || !has_pages(handover))
        return;
    run_finish(own, into, option, ended);
    /* The pages of a heterogeneous job carry the id of their component or of the whole. */
    if (whole && strcmp(own, whole) != 0)
        run_finish(whole, into, option, ended);
}

/* Sends one file, and removes it once it is acknowledged. What cannot be a report is just
 * removed. */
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
    char snapshots[PATH_MAX + 16], request[PATH_MAX], step[32];

    setenv("POPMETER_PAGE_DIR", pm_config_page_dir(config), 1);
    setenv("POPMETER_HANDOVER", handover->folder, 1);
    if (config->path && access(config->path, R_OK) == 0)
        setenv("POPMETER_CONFIG", config->path, 1);
    chmod(handover->folder, 0700);
    pm_uncollected_path(handover->folder, request);
    unlink(request);
    snprintf(step, sizeof step, "--step=%s", handover->step);
    const char *into = pm_config_posts(config) ? handover->folder : "";
    if (*handover->ended)
        report_pages(handover, into, step, handover->ended);
    report_pages(handover, into, NULL, NULL);
    if (!*into)
        return 0;
    if (offer_folder(handover->folder, peer, error) < 0)
        return -1;
    if (!handover->snapshot)
        return 0;
    /* Snapshots get their own folder, so that none replaces the report of a run that just ended. */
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
