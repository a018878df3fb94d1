/* The portal's data while it serves: one writer and a few readers. Thread-safe. */
#ifndef PM_STORE_H
#define PM_STORE_H

#include "reporter/portal/store/database.h"
#include "reporter/portal/store/filter.h"

/* How an operation on the store went. All but the first come with a pm_error. */
enum pm_outcome {
    PM_DONE,
    PM_REFUSED,     /* the input is at fault */
    PM_UNAVAILABLE, /* worth trying again */
    PM_DISK_FULL,
};

struct pm_store;

/* Creates the database if need be. Fails if another portal serves it. */
struct pm_store *pm_store_open(const char *path, struct pm_error *error);
void pm_store_close(struct pm_store *store);

/* Lends a connection that sees one state of the database, until it is given back. */
struct pm_db *pm_store_borrow(struct pm_store *store);
int pm_store_give_back(struct pm_store *store, struct pm_db *db, struct pm_error *error);

/* Runs `read` on such a connection. NULL on failure. */
typedef json_t *pm_reader(struct pm_db *db, const struct pm_filter *filter);
json_t *pm_store_read(struct pm_store *store, pm_reader *read, const struct pm_filter *filter,
                      struct pm_error *error);

/* Runs `change` in a transaction, maybe on another thread, and returns once that is on disk.
 * Changes that wait together share one sync. */
typedef void pm_change(struct pm_db *db, void *context);
enum pm_outcome pm_store_write(struct pm_store *store, pm_change *change, void *context,
                               struct pm_error *error);

/* Fails if the database cannot be read, or if the last write failed less than a minute ago. */
int pm_store_check(struct pm_store *store, struct pm_error *error);

/* Of the database and its log. */
int64_t pm_store_bytes(const struct pm_store *store);

#endif
