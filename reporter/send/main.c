/* popmeter send: posts the node's spool, or given reports. */
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "reporter/report/report.h"
#include "reporter/send/drain.h"
#include "reporter/send/status.h"

static const char usage[] =
    "Usage: popmeter send [OPTION]... [REPORT]...\n"
    "Posts the reports in this node's spool to the portal, or else each REPORT file.\n"
    "Started as root, it reads the token and then becomes the site's sender_user.\n\n"
    "  --config FILE    the popmeter.conf to read\n"
    "  --status         post nothing; show what waits, was refused or was dropped\n"
    "  --force          post even if the portal has asked for a pause\n"
    "  --retry-refused  first put the refused reports back in the queue\n"
    "  --quick          take under 2 s, and do nothing if the last attempt failed\n"
    "  --background     detach, and post once the back-off allows it\n\n"
    "Exit status: 0 if all was accepted, 1 if not, 2 for a mistake in the options.\n";

struct options {
    const char *config;
    int mode, status, retry_refused;
};

static int post_files(const struct pm_config *config, const struct pm_account *sender, char **paths,
                      struct pm_error *error)
{
    struct pm_endpoint endpoint;
    json_t *reports = json_array();
    int status = pm_endpoint_open(&endpoint, config, error);

    for (size_t i = 0; paths[i] && status == 0; i++)
        status = json_array_append_new(reports, pm_report_load(paths[i], error));
    if (status == 0)
        status = pm_account_become(sender, error);
    for (size_t i = 0; paths[i] && status == 0; i++) {
        char *body = pm_report_dump(json_array_get(reports, i));
        if (!body)
            status = pm_fail(error, "out of memory");
        else if (pm_endpoint_post(&endpoint, NULL, body, strlen(body),
                                  config->portal.timeout_seconds, error) != PM_POST_ACCEPTED)
            status = pm_fail(error, "%s: %s", paths[i], error->text);
        else
            printf("Posted %s.\n", paths[i]);
        free(body);
    }
    json_decref(reports);
    pm_endpoint_close(&endpoint);
    return status;
}

static int requeue_refused(const struct pm_spool *spool, struct pm_error *error)
{
    struct pm_spool_list list = {0};
    int status = pm_spool_list(spool->refused, &list, error);

    for (size_t i = 0; i < list.count && status == 0; i++)
        status = pm_spool_requeue(spool, list.entries[i].name, error);
    pm_spool_list_free(&list);
    return status;
}

static void give_up(int number)
{
    (void)number;
    _exit(1);
}

static int post_spool(struct pm_drain *drain, bool retry_refused, struct pm_error *error)
{
    bool is_manual = drain->mode == PM_DRAIN_NOW || drain->mode == PM_DRAIN_FORCED;

    if (drain->mode == PM_DRAIN_QUICK) {
        /* libcurl's own time limit does not end a stalled name look-up. */
        signal(SIGALRM, give_up);
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {1, 700000}}, NULL);
    }
    if (drain->mode == PM_DRAIN_PATIENT && pm_detach(error) < 0)
        return -1;
    if (retry_refused && requeue_refused(drain->spool, error) < 0)
        return -1;
    int status = pm_drain(drain, error);
    if (is_manual && drain->accepted)
        printf("Posted %ld report%s.\n", drain->accepted, drain->accepted == 1 ? "" : "s");
    if (status < 0)
        return pm_fail(error, "%s; the reports stay in %s", error->text, drain->spool->path);
    if (is_manual && drain->refused)
        return pm_fail(error, "%ld refused; --status tells why", drain->refused);
    return 0;
}

static int run(const struct options *options, const struct pm_config *config, char **paths,
               struct pm_error *error)
{
    struct pm_account sender;
    struct pm_spool spool;
    struct pm_endpoint endpoint = {0};
    struct pm_drain drain = {&spool, &endpoint, options->mode, config->portal.timeout_seconds,
                             0,      0};

    if (pm_account_of_sender(config, &sender, error) < 0)
        return -1;
    if (*paths)
        return post_files(config, &sender, paths, error);
    if (!options->status && pm_endpoint_open(&endpoint, config, error) < 0)
        return -1;
    int status = pm_spool_open(&spool, config, &sender, error);
    if (status == 0)
        status = pm_account_become(&sender, error);
    if (status == 0)
        status = options->status ? pm_spool_print_status(stdout, "", &spool, error)
                                 : post_spool(&drain, options->retry_refused, error);
    pm_spool_close(&spool);
    pm_endpoint_close(&endpoint);
    return status;
}

int main(int argc, char **argv)
{
    struct options options = {.mode = PM_DRAIN_NOW};
    const struct option known[] = {
        {"config", required_argument, NULL, 'c'},
        {"status", no_argument, &options.status, 1},
        {"force", no_argument, &options.mode, PM_DRAIN_FORCED},
        {"retry-refused", no_argument, &options.retry_refused, 1},
        {"quick", no_argument, &options.mode, PM_DRAIN_QUICK},
        {"background", no_argument, &options.mode, PM_DRAIN_PATIENT},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct pm_error error;

    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'c')
            options.config = optarg;
        if (option == 'h')
            return fputs(usage, stdout) < 0;
        if (option == '?')
            return 2;
    }
    if (argv[optind] && (options.status || options.retry_refused || options.mode != PM_DRAIN_NOW)) {
        pm_warn("only --config goes with a REPORT; the other options are for the spool");
        return 2;
    }
    struct pm_config *config = pm_config_load(options.config, &error);
    int status = config ? run(&options, config, argv + optind, &error) : -1;
    if (status < 0)
        pm_warn("%s", error.text);
    pm_config_free(config);
    fflush(stdout);
    /* The leak checker of a test build cannot inspect a process that has changed its user. */
    _exit(status < 0);
}
