#include "reporter/portal/serve.h"

#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reporter/portal/clock.h"
#include "reporter/portal/listen.h"
#include "reporter/portal/server.h"
#include "reporter/portal/store/ingest.h"
#include "reporter/portal/watchdog.h"
#include "reporter/util/file.h"

enum { TICK_MS = 100 };

static atomic_bool stopping;

/* With no way in for staff, whoever started the portal gets one. */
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

static int configure(const struct pm_portal_options *options, struct pm_portal *portal,
                     struct pm_error *error)
{
    struct pm_config *config = portal->config = pm_config_load(options->config, error);

    if (!config)
        return -1;
    if (options->url) {
        free(config->portal.public_url);
        if (!(config->portal.public_url = strdup(options->url)))
            return pm_fail(error, "out of memory");
    }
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

/* Merging large runs gets at most a fifth of one core's time. */
static void *do_chores(void *store)
{
    while (!stopping) {
        double began = pm_clock_seconds();

        pm_store_follow(store);
        for (int64_t run = 0; !stopping && (run = pm_ingest_merge_next(store, run));)
            ;
        double now = pm_clock_seconds(), resume = now + 0.5 + 4 * (now - began);
        while (!stopping && pm_clock_seconds() < resume)
            usleep(TICK_MS * 1000);
    }
    return NULL;
}

static int run(const struct pm_portal *portal, const sigset_t *signals, struct pm_error *error)
{
    const struct timespec tick = {.tv_nsec = TICK_MS * 1000000L};
    pthread_t chores;
    int code = pthread_create(&chores, NULL, do_chores, portal->store);

    if (code != 0)
        return pm_fail(error, "cannot start a thread: %s", strerror(code));
    while (sigtimedwait(signals, NULL, &tick) < 0)
        pm_watchdog_sweep(portal->timeout_seconds);
    stopping = true;
    pthread_join(chores, NULL);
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

int pm_serve(const struct pm_portal_options *options, struct pm_error *error)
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
