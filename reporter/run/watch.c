/* A rank has its page mapped for writing, so the kernel reports the file closed when it dies. */
#include "reporter/run/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/random.h>
#include <unistd.h>

#include "reporter/finish/pages.h"

enum { ATTEMPTS = 20 };

/* Locked before it has its name, or a sweep would take it for a dead one's. */
static int announce(struct pm_supervisor *supervisor)
{
    char draft[40], *name = draft + 1;
    int root = pm_root_open(getenv("POPMETER_PAGE_DIR"), true, supervisor->root);

    if (root < 0)
        return -1;
    snprintf(draft, sizeof draft, "." PM_SUPERVISOR_FORMAT, supervisor->id);
    int lock = openat(root, draft, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (lock >= 0 && (flock(lock, LOCK_EX) < 0 || renameat(root, draft, root, name) < 0)) {
        unlinkat(root, draft, 0);
        close(lock);
        lock = -1;
    }
    close(root);
    return lock;
}

void pm_supervisor_start(struct pm_supervisor *supervisor)
{
    *supervisor = (struct pm_supervisor){.events = -1, .lock = -1};
    if (getrandom(&supervisor->id, sizeof supervisor->id, 0) < 0)
        return;
    for (int i = 0; i < ATTEMPTS; i++) {
        supervisor->lock = announce(supervisor);
        if (supervisor->lock >= 0 || errno != ENOENT)
            break;
    }
    if (supervisor->lock >= 0)
        supervisor->events = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (supervisor->events >= 0)
        supervisor->root_watch = inotify_add_watch(supervisor->events, supervisor->root, IN_CREATE);
}

static void watch_folder(struct pm_supervisor *supervisor, const char *name)
{
    char *path;

    if (asprintf(&path, "%s/%s", supervisor->root, name) < 0)
        return;
    int watch = inotify_add_watch(supervisor->events, path, IN_CLOSE_WRITE | IN_ONLYDIR);
    if (watch >= supervisor->folder_room) {
        char **grown = reallocarray((void *)supervisor->folders, 2 * watch, sizeof *grown);
        for (; grown && supervisor->folder_room < 2 * watch; supervisor->folder_room++)
            grown[supervisor->folder_room] = NULL;
        supervisor->folders = grown ? grown : supervisor->folders;
    }
    if (watch >= 0 && watch < supervisor->folder_room && !supervisor->folders[watch])
        supervisor->folders[watch] = path;
    else
        free(path);
}

static void take_event(struct pm_supervisor *supervisor, const struct inotify_event *event)
{
    char path[PATH_MAX];

    if (event->wd == supervisor->root_watch && event->mask & IN_ISDIR) {
        supervisor->saw_run = true;
        watch_folder(supervisor, event->name);
    } else if (event->len && event->wd >= 0 && event->wd < supervisor->folder_room &&
               supervisor->folders[event->wd] && pm_has_suffix(event->name, ".page")) {
        snprintf(path, sizeof path, "%s/%s", supervisor->folders[event->wd], event->name);
        pm_page_stamp(AT_FDCWD, path, 0);
    }
}

void pm_supervisor_notice(struct pm_supervisor *supervisor)
{
    _Alignas(struct inotify_event) char events[4096];
    ssize_t size;

    while ((size = read(supervisor->events, events, sizeof events)) > 0) {
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *event = (const void *)at;
            take_event(supervisor, event);
            at += sizeof *event + event->len;
        }
    }
}

void pm_supervisor_stop(struct pm_supervisor *supervisor)
{
    if (supervisor->lock >= 0)
        close(supervisor->lock);
    for (int i = 0; i < supervisor->folder_room; i++)
        free(supervisor->folders[i]);
    free((void *)supervisor->folders);
    if (supervisor->events >= 0)
        close(supervisor->events);
}
