#include "reporter/trace/convert.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config.h"
#include "reporter/trace/progress.h"
#include "reporter/trace/replay.h"

#define WORKSHOP "raw/converting"

const struct pm_format *const pm_formats[] = {
    &pm_timeline_format,
#ifdef HAVE_OTF2
    &pm_otf2_format,
#endif
    &pm_paraver_format,  &pm_perfetto_format, NULL,
};

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* An earlier OTF2 archive's folder. Whatever else is in it is the user's, and stays. */
static int remove_location(const char *path, const struct stat *status, int type, struct FTW *place)
{
    const char *name = path + place->base, *suffix = name + strspn(name, "0123456789");

    (void)status, (void)type;
    if (place->level == 1 && suffix > name && (!strcmp(suffix, ".evt") || !strcmp(suffix, ".def")))
        unlink(path);
    return 0;
}

/* The file to open comes last, so that it never names parts that are not there. */
static int publish(const struct pm_format *format, const char *folder, struct pm_error *error)
{
    char path[PATH_MAX];
    int count = 0;

    while (format->files[count])
        count++;
    snprintf(path, sizeof path, "%s/%s", folder, format->files[0]);
    if (count > 1)
        unlink(path);
    while (count-- > 0) {
        snprintf(path, sizeof path, "%s/%s", folder, format->files[count]);
        nftw(path, remove_location, 8, FTW_PHYS);
        if (rename(format->files[count], path) < 0)
            return pm_fail(error, "cannot write %s: %m", path);
    }
    return 0;
}

/* One replay for each format costs little beside the writing, and keeps memory and disk low. */
static int write_format(const struct pm_archive *archive, const struct pm_format *format,
                        const char *folder, struct pm_error *error)
{
    char step[64];
    void *writer = format->open(archive);

    snprintf(step, sizeof step, "converting to %s", format->files[0]);
    pm_progress_step(step, archive->bytes);
    struct pm_findings findings =
        pm_replay(archive, (struct pm_listener){format->write, writer, NULL});
    pm_map_clear(&findings.late);
    int status = format->close(writer, error);
    pm_progress_step(NULL, 0);
    if (status == 0)
        status = publish(format, folder, error);
    for (int i = 0; format->files[i]; i++)
        remove_tree(format->files[i]);
    return status;
}

int pm_trace_convert(const struct pm_archive *archive, const char *folder, unsigned chosen,
                     json_t *files, struct pm_error *error)
{
    int status = 0;
    int lock = chdir(folder) < 0 ? -1 : open("raw/lock", O_RDWR | O_CREAT | O_CLOEXEC, 0666);

    if (lock < 0)
        return pm_fail(error, "cannot write into %s: %m", folder);
    /* Runs that share the folder take turns. Some cluster file systems have no locks. */
    flock(lock, LOCK_EX);
    remove_tree(WORKSHOP);
    if (mkdir(WORKSHOP, 0777) < 0 || chdir(WORKSHOP) < 0) {
        status = pm_fail(error, "cannot write into %s: %m", folder);
        chosen = 0;
    }
    for (int i = 0; pm_formats[i]; i++) {
        if (!(chosen >> i & 1))
            continue;
        if (write_format(archive, pm_formats[i], folder, error) < 0)
            status = -1;
        else
            json_array_append_new(files, json_string(pm_formats[i]->files[0]));
    }
    if (chdir(folder) == 0)
        remove_tree(WORKSHOP);
    close(lock);
    return status;
}
