#include "reporter/portal/serve.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reporter/base/file.h"
#include "reporter/base/seconds.h"
#include "reporter/portal/listen.h"
#include "reporter/portal/server.h"
#include "reporter/portal/store/digest.h"
#include "reporter/portal/store/ingest.h"
#include "reporter/portal/store/upkeep.h"
#include "reporter/portal/watchdog.h"
#include "reporter/view/digest.h"

enum { TICK_MS = 100, ROUND_SECONDS = 1 };

static atomic_bool stopping;

/* Whether no staff access is configured. Whoever started the portal then gets an admin token. */
static bool is_personal(const struct pm_portal_options *options)
{
    return !options->admin_token_file && !options->staff && !options->proxy_secret_file;
}

static int ensure_token_file(const char *path, struct pm_error *error)
{
    char token[PM_SECRET_RANDOM];

    if (access(path, F_OK) == 0)
        return 0;
    if (pm_secret_generate(token, error) < 0)
        return -1;
    token[PM_SECRET_RANDOM - 1] = '\n';
    return pm_file_replace(path, token, sizeof token, 0600, error);
}

static int read_secrets(const struct pm_portal_options *options, const char *ingest_token_file,
                        struct pm_access *access, struct pm_error *error)
{
    if ((!options->ingest_token_file && ensure_token_file(ingest_token_file, error) < 0) ||
        pm_secret_read(ingest_token_file, access->ingest_token, error) < 0 ||
        (options->admin_token_file &&
         pm_secret_read(options->admin_token_file, access->admin_token, error) < 0) ||
        (options->proxy_secret_file &&
         pm_secret_read(options->proxy_secret_file, access->proxy_secret, error) < 0) ||
        (is_personal(options) && pm_secret_generate(access->admin_token, error) < 0))
        return -1;
    if (pm_secret_matches(access->admin_token, access->ingest_token) ||
        pm_secret_matches(access->proxy_secret, access->ingest_token))
        return pm_fail(error, "the ingest token is on every node, so it must differ from the admin "
                              "token and the proxy's secret");
    return 0;
}

static int apply_url(const struct pm_portal_options *options, struct pm_config *config,
                     struct pm_error *error)
{
    if (!options->url)
        return 0;
    free(config->portal.public_url);
    config->portal.public_url = strdup(options->url);
    return config->portal.public_url ? 0 : pm_fail(error, "out of memory");
}

static int configure(const struct pm_portal_options *options, struct pm_portal *portal,
                     struct pm_error *error)
{
    struct pm_config *config = portal->config = pm_config_load(options->config, error);

    if (!config || apply_url(options, config, error) < 0)
        return -1;
    portal->timeout_seconds = options->timeout_seconds;
    portal->link_seconds = options->link_seconds;
    portal->access.staff = options->staff;
    portal->access.user_header = options->user_header ? options->user_header : "X-Remote-User";
    portal->access.munge_socket =
        options->munge_socket ? options->munge_socket : config->portal.munge_socket;
    return 0;
}

static void announce(const struct pm_portal_options *options, const struct pm_access *access,
                     const char *url, const char *ingest_token_file)
{
    printf("Listening on %s\nDatabase: %s\n", url, options->db);
    if (!options->ingest_token_file)
        printf("Token for posting reports: in %s\n", ingest_token_file);
    if (is_personal(options))
        printf("\nOpen this link, and keep it to yourself. It works until the portal stops.\n\n"
               "    %slogin?token=%s\n\n",
               url, access->admin_token);
    fflush(stdout);
}

/* The background thread. It pauses so that its work takes at most a fifth of a core. */
static void *maintain(void *store)
{
    while (!stopping) {
        double began = pm_monotonic_seconds();

        for (int64_t run = 0; !stopping && (run = pm_ingest_merge_next(store, run));)
            ;
        /* After an upgrade all jobs are stale, and new ones must not wait for them. */
        for (int64_t job = INT64_MAX; !stopping && (job = pm_ingest_refresh_next(store, job)) &&
                                      pm_monotonic_seconds() < began + ROUND_SECONDS;)
            ;
        double now = pm_monotonic_seconds(), resume = now + 0.5 + 4 * (now - began);
        while (!stopping && pm_monotonic_seconds() < resume)
            usleep(TICK_MS * 1000);
    }
    return NULL;
}

static int run(const struct pm_portal *portal, const sigset_t *signals, struct pm_error *error)
{
    const struct timespec tick = {.tv_nsec = TICK_MS * 1000000L};
    pthread_t maintenance;
    int code = pthread_create(&maintenance, NULL, maintain, portal->store);

    if (code != 0)
        return pm_fail(error, "cannot start a thread: %s", strerror(code));
    while (sigtimedwait(signals, NULL, &tick) < 0)
        pm_watchdog_sweep(portal->timeout_seconds);
    stopping = true;
    pthread_join(maintenance, NULL);
    return 0;
}

static void prepare_process(sigset_t *signals)
{
    sigemptyset(signals);
    sigaddset(signals, SIGINT);
    sigaddset(signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    /* Left to itself, malloc keeps a heap for each of many threads, and each at its peak size. */
    mallopt(M_ARENA_MAX, 4);
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
    json_object_seed(0);
}

static int serve(const struct pm_portal_options *options, struct pm_error *error)
{
    struct pm_portal portal = {0};
    struct MHD_Daemon *server = NULL;
    char url[PM_URL_MAX], own_token_file[PATH_MAX];
    sigset_t signals;
    int listener, result = -1;

    prepare_process(&signals);
    snprintf(own_token_file, sizeof own_token_file, "%s-ingest-token", options->db);
    const char *token_file =
        options->ingest_token_file ? options->ingest_token_file : own_token_file;

    if (configure(options, &portal, error) == 0 &&
        (portal.store = pm_store_open(options->db, error)) &&
        read_secrets(options, token_file, &portal.access, error) == 0 &&
        (listener = pm_listen(options->listen, url, error)) >= 0 &&
        (server = pm_server_start(&portal, listener, error))) {
        announce(options, &portal.access, url, token_file);
        result = run(&portal, &signals, error);
        MHD_stop_daemon(server);
    }
    pm_store_close(portal.store);
    pm_config_free(portal.config);
    return result;
}

/* By the XDG Base Directory Specification, which ignores a relative XDG_DATA_HOME. */
static int default_database(char path[PATH_MAX], bool create, struct pm_error *error)
{
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");

    if (data && data[0] == '/')
        snprintf(path, PATH_MAX, "%s/popmeter/portal.db", data);
    else if (home && home[0])
        snprintf(path, PATH_MAX, "%s/.local/share/popmeter/portal.db", home);
    else
        return pm_fail(error, "HOME is not set, so name the database with --db");
    for (char *slash = path; create && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, 0700) < 0 && errno != EEXIST)
            return pm_fail(error, "cannot create %s: %m", path);
    }
    return 0;
}

static int prune(const struct pm_portal_options *options, struct pm_error *error)
{
    double before = (double)time(NULL) - options->older_than_days * 86400;
    struct pm_pruned pruned;

    if (pm_upkeep_prune(options->db, before, options->dry_run, &pruned, error) < 0)
        return -1;
    printf("%s %" PRId64 " job%s with %" PRId64 " run%s\n",
           options->dry_run ? "Would remove" : "Removed", pruned.jobs, pruned.jobs == 1 ? "" : "s",
           pruned.runs, pruned.runs == 1 ? "" : "s");
    return 0;
}

static int print_digest(const struct pm_portal_options *options, struct pm_error *error)
{
    struct pm_filter filter = pm_filter_all();
    struct pm_config *config = pm_config_load(options->config, error);
    struct pm_db *db = config ? pm_db_open(options->db, PM_DB_READ, error) : NULL;
    json_t *digest = NULL;
    int result = -1;

    filter.names[PM_FIELD_USER] = options->user;
    filter.names[PM_FIELD_ACCOUNT] = options->account;
    filter.to = options->week_end;
    if (db && apply_url(options, config, error) == 0) {
        pm_db_begin(db);
        bool is_current = pm_schema_is_current(db);
        digest = is_current ? pm_digest(db, &filter, config) : NULL;
        result = pm_db_end(db, error);
        if (result == 0 && !digest)
            result =
                is_current
                    ? pm_fail(error, "out of memory")
                    : pm_fail(error,
                              "%s is not this release's database; start the portal on it first",
                              options->db);
    }
    if (result == 0)
        pm_digest_print(stdout, digest, config->portal.public_url, options->as_html);
    if (result == 0 && fflush(stdout) != 0)
        result = pm_fail(error, "cannot write the digest: %m");
    json_decref(digest);
    pm_db_close(db);
    pm_config_free(config);
    return result;
}

int pm_portal_run(struct pm_portal_options options, struct pm_error *error)
{
    char path[PATH_MAX];

    umask(0077);              /* the database holds every user's jobs */
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error like a full disk */
    if (!options.db) {
        if (default_database(path, options.action == PM_PORTAL_SERVE, error) < 0)
            return -1;
        options.db = path;
    }
    /* SQLite would take these for a database in memory, which a restart would lose. */
    if (strcmp(options.db, ":memory:") == 0 || strncmp(options.db, "file:", 5) == 0)
        return pm_fail(error, "--db takes the path of a file, not \"%s\"", options.db);
    if (options.action == PM_PORTAL_BACKUP)
        return pm_upkeep_backup(options.db, options.copy, error);
    if (options.action == PM_PORTAL_PRUNE)
        return prune(&options, error);
    if (options.action == PM_PORTAL_DIGEST)
        return print_digest(&options, error);
    return serve(&options, error);
}
