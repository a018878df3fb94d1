#include "config.h"

#include "reporter/portal/monitoring.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "reporter/portal/handlers.h"
#include "reporter/portal/store/selection.h"
#include "reporter/portal/watchdog.h"

static const double bounds[] = {0.005, 0.025, 0.1, 0.5, 2.5};
enum { BOUNDS = sizeof bounds / sizeof *bounds, FIRST_CLASS = 2, LAST_CLASS = 5 };

struct counters {
    struct route_counters {
        const char *name;
        uint64_t count, by_class[LAST_CLASS + 1], within[BOUNDS];
        double seconds;
    } routes[PM_ROUTES_MAX];
    uint64_t posts[PM_CONFLICTING];
};

static struct counters counters;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void pm_monitoring_count_request(int route, const char *name, unsigned status, double seconds)
{
    struct route_counters *own = &counters.routes[route];

    pthread_mutex_lock(&lock);
    own->name = name;
    own->count++;
    own->by_class[status / 100]++;
    own->seconds += seconds;
    for (int i = 0; i < BOUNDS; i++)
        own->within[i] += seconds <= bounds[i];
    pthread_mutex_unlock(&lock);
}

void pm_monitoring_count_post(enum pm_result result)
{
    pthread_mutex_lock(&lock);
    counters.posts[result]++;
    pthread_mutex_unlock(&lock);
}

static void describe(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP popmeter_%s %s\n# TYPE popmeter_%s %s\n", name, help, name, type);
}

static void write_single(FILE *out, const char *name, const char *type, const char *help,
                         int64_t value)
{
    describe(out, name, type, help);
    fprintf(out, "popmeter_%s %" PRId64 "\n", name, value);
}

static void write_durations(FILE *out, const struct route_counters *route)
{
    static const char name[] = "popmeter_http_request_duration_seconds";

    for (int i = 0; i < BOUNDS; i++)
        fprintf(out, "%s_bucket{route=\"%s\",le=\"%g\"} %" PRIu64 "\n", name, route->name,
                bounds[i], route->within[i]);
    fprintf(out, "%s_bucket{route=\"%s\",le=\"+Inf\"} %" PRIu64 "\n", name, route->name,
            route->count);
    fprintf(out, "%s_sum{route=\"%s\"} %.6f\n", name, route->name, route->seconds);
    fprintf(out, "%s_count{route=\"%s\"} %" PRIu64 "\n", name, route->name, route->count);
}

static void write_counters(FILE *out, const struct counters *now)
{
    const struct route_counters *route, *end = now->routes + PM_ROUTES_MAX;

    describe(out, "http_requests_total", "counter", "Answers, by route and class of status.");
    for (route = now->routes; route < end; route++)
        for (int class = FIRST_CLASS; route->name && class <= LAST_CLASS; class ++)
            fprintf(out, "popmeter_http_requests_total{route=\"%s\",code=\"%dxx\"} %" PRIu64 "\n",
                    route->name, class, route->by_class[class]);
    describe(out, "http_request_duration_seconds", "histogram",
             "Time from a request's headers to its answer.");
    for (route = now->routes; route < end; route++)
        if (route->name)
            write_durations(out, route);
    describe(out, "reports_total", "counter", "Acknowledged reports, by what they changed.");
    for (int result = 0; result < PM_CONFLICTING; result++)
        fprintf(out, "popmeter_reports_total{result=\"%s\"} %" PRIu64 "\n", pm_result_names[result],
                now->posts[result]);
}

static void write_stored(FILE *out, struct pm_store *store)
{
    struct pm_db *db = pm_store_borrow(store);
    struct pm_filter all = pm_filter_all();
    struct pm_selection selection;
    struct pm_error ignored;

    pm_select(&selection, db, &all);
    pm_store_give_back(store, db, &ignored);
    write_single(out, "jobs", "gauge", "Stored jobs.", (int64_t)selection.totals.of[PM_SUM_JOBS]);
    describe(out, "gpu_seconds", "gauge", "Measured GPU time of the stored jobs.");
    fprintf(
        out,
        "popmeter_gpu_seconds{class=\"used\"} %.0f\npopmeter_gpu_seconds{class=\"lost\"} %.0f\n",
        3600 * fmax(0, selection.totals.of[PM_SUM_GPU_USED]),
        3600 * fmax(0, selection.totals.of[PM_SUM_GPU_LOST]));
}

struct pm_reply pm_get_metrics(struct pm_request *request)
{
    struct pm_store *store = request->portal->store;
    struct pm_watchdog_counts connections = pm_watchdog_counts();
    struct pm_error error;
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        return pm_reply_error(MHD_HTTP_SERVICE_UNAVAILABLE, "out of memory");
    pthread_mutex_lock(&lock);
    struct counters now = counters;
    pthread_mutex_unlock(&lock);

    describe(out, "build_info", "gauge", "The portal's release.");
    fputs("popmeter_build_info{version=\"" PACKAGE_VERSION "\"} 1\n", out);
    write_single(out, "healthy", "gauge", "Whether /healthz answers 200.",
                 pm_store_check(store, &error) == 0);
    write_stored(out, store);
    write_single(out, "database_bytes", "gauge", "Size of the database and its log.",
                 pm_store_bytes(store));
    write_single(out, "connections", "gauge", "Open connections.", connections.open);
    write_single(out, "connections_dropped_total", "counter",
                 "Connections closed for being slow or idle.", connections.dropped);
    write_counters(out, &now);
    fclose(out);
    return pm_reply_text(MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text);
}

struct pm_reply pm_get_health(struct pm_request *request)
{
    struct pm_error error;

    if (pm_store_check(request->portal->store, &error) < 0)
        return pm_reply_error(MHD_HTTP_SERVICE_UNAVAILABLE, error.text);
    return pm_reply_json(MHD_HTTP_OK, json_pack("{ss}", "status", "ok"));
}
