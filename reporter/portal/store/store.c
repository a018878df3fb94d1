#include "reporter/portal/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "reporter/portal/store/listing.h"

enum { READERS = 6, FAILURE_SECONDS = 60 };

struct waiter {
    struct waiter *next;
    pm_change *change;
    void *context;
    bool done;
    enum pm_outcome outcome;
    struct pm_error *error;
};

struct pm_store {
    char path[PATH_MAX];
    int lock_file;

    pthread_mutex_t lock; /* of all below, down to the writer */
    pthread_cond_t reader_free, writer_free;
    struct pm_db *readers[READERS];
    int idle_readers;
    struct waiter *queue, **queue_end;
    bool writing;
    time_t failed_at; /* 0 if the last write succeeded */
    struct pm_error failure;

    struct pm_db *writer; /* belongs to the thread that set `writing` */
};

/* Two servers would not know each other's sessions, and would do the same upkeep twice. */
static int claim(struct pm_store *store, struct pm_error *error)
{
    char path[PATH_MAX + 8];

    snprintf(path, sizeof path, "%s-lock", store->path);
    store->lock_file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (store->lock_file < 0)
        return pm_fail(error, "cannot write beside %s: %m", store->path);
    if (flock(store->lock_file, LOCK_EX | LOCK_NB) == 0)
        return 0;
    if (errno == EWOULDBLOCK)
        return pm_fail(error, "another portal is serving %s", store->path);
    return pm_fail(error, "cannot lock %s: %m", path);
}

struct pm_store *pm_store_open(const char *path, struct pm_error *error)
{
    struct pm_store *store = calloc(1, sizeof *store);

    if (!store) {
        pm_fail(error, "out of memory");
        return NULL;
    }
    if (!realpath(path, store->path))
        snprintf(store->path, sizeof store->path, "%s", path);
    pthread_mutex_init(&store->lock, NULL);
    pthread_cond_init(&store->reader_free, NULL);
    pthread_cond_init(&store->writer_free, NULL);
    store->queue_end = &store->queue;
    if (claim(store, error) < 0 || !(store->writer = pm_db_open(path, PM_DB_CREATE, error)))
        goto failed;
    pm_db_begin(store->writer);
    pm_listing_fill(store->writer);
    if (pm_db_end(store->writer, error) < 0)
        goto failed;
    for (; store->idle_readers < READERS; store->idle_readers++)
        if (!(store->readers[store->idle_readers] = pm_db_open(path, PM_DB_READ, error)))
            goto failed;
    return store;
failed:
    pm_store_close(store);
    return NULL;
}

void pm_store_close(struct pm_store *store)
{
    if (!store)
        return;
    for (int i = 0; i < store->idle_readers; i++)
        pm_db_close(store->readers[i]);
    pm_db_close(store->writer);
    if (store->lock_file >= 0)
        close(store->lock_file);
    free(store);
}

struct pm_db *pm_store_borrow(struct pm_store *store)
{
    pthread_mutex_lock(&store->lock);
    while (store->idle_readers == 0)
        pthread_cond_wait(&store->reader_free, &store->lock);
    struct pm_db *db = store->readers[--store->idle_readers];
    pthread_mutex_unlock(&store->lock);
    pm_db_begin(db);
    return db;
}

int pm_store_give_back(struct pm_store *store, struct pm_db *db, struct pm_error *error)
{
    int result = pm_db_end(db, error);

    pthread_mutex_lock(&store->lock);
    store->readers[store->idle_readers++] = db;
    pthread_cond_signal(&store->reader_free);
    pthread_mutex_unlock(&store->lock);
    return result;
}

json_t *pm_store_read(struct pm_store *store, pm_reader *read, const struct pm_filter *filter,
                      struct pm_error *error)
{
    struct pm_db *db = pm_store_borrow(store);
    json_t *result = read(db, filter);

    if (!result)
        pm_fail(error, "out of memory");
    if (pm_store_give_back(store, db, error) == 0)
        return result;
    json_decref(result);
    return NULL;
}

static enum pm_outcome commit(struct pm_store *store, struct waiter *batch, struct pm_error *error)
{
    struct pm_db *db = store->writer;

    pm_db_begin(db);
    for (struct waiter *waiter = batch; waiter; waiter = waiter->next)
        waiter->change(db, waiter->context);
    if (pm_db_end(db, error) == 0)
        return PM_DONE;
    return pm_db_was_full(db) ? PM_DISK_FULL : PM_UNAVAILABLE;
}

/* Commits all queued changes in one transaction. The caller holds the lock, which is released
 * during the commit so that the next batch can queue up. */
static void write_queue(struct pm_store *store)
{
    struct waiter *batch = store->queue;
    struct pm_error error = {""};

    store->queue = NULL;
    store->queue_end = &store->queue;
    store->writing = true;
    pthread_mutex_unlock(&store->lock);
    enum pm_outcome outcome = commit(store, batch, &error);
    pthread_mutex_lock(&store->lock);

    if (outcome != PM_DONE && time(NULL) - store->failed_at >= FAILURE_SECONDS)
        pm_warn("cannot write to %s: %s", store->path, error.text);
    store->failed_at = outcome == PM_DONE ? 0 : time(NULL);
    store->failure = error;
    for (struct waiter *waiter = batch; waiter; waiter = waiter->next) {
        waiter->outcome = outcome;
        *waiter->error = error;
        waiter->done = true;
    }
    store->writing = false;
    pthread_cond_broadcast(&store->writer_free);
}

enum pm_outcome pm_store_write(struct pm_store *store, pm_change *change, void *context,
                               struct pm_error *error)
{
    struct waiter self = {.change = change, .context = context, .error = error};

    pthread_mutex_lock(&store->lock);
    *store->queue_end = &self;
    store->queue_end = &self.next;
    while (store->writing && !self.done)
        pthread_cond_wait(&store->writer_free, &store->lock);
    if (!self.done)
        write_queue(store);
    pthread_mutex_unlock(&store->lock);
    /* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): whoever wrote it has unqueued it */
    return self.outcome;
}

int pm_store_check(struct pm_store *store, struct pm_error *error)
{
    struct pm_db *db = pm_store_borrow(store);

    pm_db_integer(db, "SELECT max(id) FROM runs", "");
    int result = pm_store_give_back(store, db, error);
    pthread_mutex_lock(&store->lock);
    if (time(NULL) - store->failed_at < FAILURE_SECONDS)
        result = pm_fail(error, "the last write failed: %s", store->failure.text);
    pthread_mutex_unlock(&store->lock);
    return result;
}

int64_t pm_store_bytes(const struct pm_store *store)
{
    char log[PATH_MAX + 8];
    struct stat file;

    snprintf(log, sizeof log, "%s-wal", store->path);
    int64_t bytes = stat(store->path, &file) == 0 ? file.st_size : 0;
    return bytes + (stat(log, &file) == 0 ? file.st_size : 0);
}
