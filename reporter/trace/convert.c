#include "reporter/trace/convert.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config.h"
#include "reporter/trace/progress.h"
#include "reporter/trace/replay.h"

#define SCRATCH "raw/converting"

static const struct pm_format *const formats[] = {
    &pm_timeline_format,
#ifdef HAVE_OTF2
    &pm_otf2_format,
#endif
    &pm_paraver_format,  &pm_perfetto_format, NULL,
};

int pm_trace_choose_formats(char *list, unsigned *chosen, struct pm_error *error)
{
    *chosen = 0;
    for (char *word; (word = strsep(&list, ", "));) {
        int i = 0;
        while (formats[i] && strcasecmp(word, formats[i]->name) != 0)
            i++;
        if (formats[i])
            *chosen |= 1U << i;
        else if (strcasecmp(word, "otf2") == 0)
            return pm_fail(error, "this popmeter was built without OTF2");
        else if (*word && strcasecmp(word, "none") != 0)
            return pm_fail(error, "no format \"%s\": there are otf2, paraver, perfetto, timeline",
                           word);
    }
    return 0;
}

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

/* Removes the files of an earlier OTF2 archive from its folder. Any others are the user's. */
static int remove_location(const char *path, const struct stat *status, int type, struct FTW *place)
{
    const char *name = path + place->base, *suffix = name + strspn(name, "0123456789");

    (void)status, (void)type;
    if (place->level == 1 && suffix > name && (!strcmp(suffix, ".evt") || !strcmp(suffix, ".def")))
        unlink(path);
    return 0;
}

static uint64_t measured_bytes; /* nftw passes no context */

static int measure_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)path, (void)place;
    if (type == FTW_F)
        measured_bytes += status->st_size;
    return 0;
}

static uint64_t size_of_files(const struct pm_format *format)
{
    measured_bytes = 0;
    for (int i = 0; format->files[i]; i++)
        nftw(format->files[i], measure_entry, 8, FTW_PHYS);
    return measured_bytes;
}

/* Leaves a format out, and removes its files of an earlier run, which would pass for this run's. */
static void omit(const struct pm_format *format, const char *folder,
                 struct pm_conversion *conversion)
{
    char path[PATH_MAX];

    for (int i = 0; format->files[i]; i++) {
        snprintf(path, sizeof path, "%s/%s", folder, format->files[i]);
        nftw(path, remove_location, 8, FTW_PHYS);
        remove(path);
    }
    json_array_append_new(conversion->omitted, json_string(format->name));
}

/* Moves a format's files into place. The main one goes last, so it never names a missing part. */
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
                        const char *folder, struct pm_conversion *conversion,
                        struct pm_error *error)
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
    uint64_t size = size_of_files(format);
    if (status == 0 && size > conversion->room) { /* the estimate was too low */
        omit(format, folder, conversion);
    } else if (status == 0 && (status = publish(format, folder, error)) == 0) {
        conversion->room -= size;
        json_array_append_new(conversion->files, json_string(format->files[0]));
    }
    for (int i = 0; format->files[i]; i++)
        remove_tree(format->files[i]);
    return status;
}

int pm_trace_convert(const struct pm_archive *archive, const char *folder,
                     struct pm_conversion *conversion, struct pm_error *error)
{
    unsigned chosen = conversion->formats;
    int status = 0;
    int lock = chdir(folder) < 0 ? -1 : open("raw/lock", O_RDWR | O_CREAT | O_CLOEXEC, 0666);

    if (lock < 0)
        return pm_fail(error, "cannot write into %s: %m", folder);
    /* Runs that share the folder take turns. Some cluster file systems have no locks. */
    flock(lock, LOCK_EX);
    remove_tree(SCRATCH);
    if (mkdir(SCRATCH, 0777) < 0 || chdir(SCRATCH) < 0) {
        status = pm_fail(error, "cannot write into %s: %m", folder);
        chosen = 0;
    }
    for (int i = 0; formats[i]; i++) {
        if (!(chosen >> i & 1))
            continue;
        if (formats[i]->disk_bytes(archive) > conversion->room)
            omit(formats[i], folder, conversion);
        else if (write_format(archive, formats[i], folder, conversion, error) < 0)
            status = -1;
    }
    if (chdir(folder) == 0)
        remove_tree(SCRATCH);
    close(lock);
    return status;
}
