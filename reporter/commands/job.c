/* popmeter job: where the allocated hours of a job went, or a list of the user's recent jobs. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "reporter/base/json.h"
#include "reporter/delivery/sources.h"
#include "reporter/report/describe.h"
#include "reporter/report/report.h"
#include "reporter/top/running_job.h"
#include "reporter/view/job_box.h"

struct request {
    struct pm_fetch_options fetch;
    const char *job;
    bool json, feed;
    int components;
};

static void usage(void)
{
    fputs("Usage: popmeter job [OPTION]... [JOBID]\n"
          "Shows where the allocated hours of a Slurm job went, also while it runs.\n"
          "An array's id gives all its tasks. Without an id, it lists your recent jobs.\n\n"
          "  -f, --format FORMAT    text or json\n"
          "      --restart N        an earlier start of a requeued job; the first is 0\n"
          "      --cluster NAME     the job's cluster, if the portal serves several\n"
          "      --config FILE      the site's settings\n"
          "      --portal URL       the portal to ask\n"
          "      --token-file FILE  prove who you are with this token, not with MUNGE\n",
          stdout);
}

static int parse(int argc, char **argv, struct request *request, struct pm_error *error)
{
    /* The last four are how the view of a running job starts this program on each node. */
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"restart", required_argument, NULL, 'R'},
                                            {"cluster", required_argument, NULL, 'M'},
                                            {"config", required_argument, NULL, 'C'},
                                            {"portal", required_argument, NULL, 'P'},
                                            {"token-file", required_argument, NULL, 'K'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"job", required_argument, NULL, 'j'},
                                            {"components", required_argument, NULL, 'n'},
                                            {"feed", required_argument, NULL, 'F'},
                                            {"interval", required_argument, NULL, 'i'},
                                            {0}};
    const char *format = "text", *components = "1";
    const char **texts[128] = {['f'] = &format,
                               ['R'] = &request->fetch.restart,
                               ['M'] = &request->fetch.cluster,
                               ['C'] = &request->fetch.config,
                               ['P'] = &request->fetch.portal,
                               ['K'] = &request->fetch.token_file,
                               ['j'] = &request->job,
                               ['n'] = &components};

    for (int option; (option = getopt_long(argc, argv, "f:h", options, NULL)) != -1;) {
        if (option == 'h') {
            usage();
            exit(0);
        }
        if (option == '?')
            return pm_fail(error, "popmeter job --help lists the options");
        if (texts[option])
            *texts[option] = optarg;
        request->feed |= option == 'F';
    }
    request->components = (int)strtol(components, NULL, 10);
    request->json = strcasecmp(format, "json") == 0;
    if (!request->json && strcasecmp(format, "text") != 0)
        return pm_fail(error, "there is no format \"%s\"; choose from: text, json", format);
    if (argc - optind > 1)
        return pm_fail(error, "name one job at a time");
    if (optind == argc)
        return 0;
    if (!pm_is_job_id(argv[optind]))
        return pm_fail(error, "\"%s\" is not a job id", argv[optind]);
    argv[optind][strcspn(argv[optind], ".+")] = '\0'; /* a step or a component stands for its job */
    request->job = argv[optind];
    return 0;
}

/* The portal learns of the allocation when a job ends. Until then the nodes are asked. */
static json_t *find_account(const struct request *request, const struct pm_config *config,
                            struct pm_error *error)
{
    struct pm_error of_slurm;
    json_t *stored = pm_sources_account(request->job, &request->fetch, error);
    bool elsewhere = request->fetch.restart || request->fetch.cluster || request->fetch.portal;
    bool requeued = pm_json_text_is(stored, "slurm.state", "REQUEUED");

    if (elsewhere || (stored && !requeued && !pm_json_is_true(stored, "runs_only")))
        return stored;
    json_t *running = pm_running_job_account(
        request->job, requeued ? NULL : json_object_get(stored, "digests"), config, &of_slurm);
    if (running) {
        json_decref(stored);
        return running;
    }
    if (!stored)
        pm_fail(error, "%s; and from Slurm: %s", error->text, of_slurm.text);
    return stored;
}

static int print(const struct request *request, json_t *shown, struct pm_error *error)
{
    json_object_del(shown, "digests");
    char *text = request->json ? pm_report_dump(shown) : NULL;

    if (text)
        fputs(text, stdout);
    else if (request->job)
        pm_job_print_saved(stdout, shown);
    else if (json_array_size(json_object_get(shown, "jobs")))
        pm_jobs_print(stdout, json_object_get(shown, "jobs"));
    else
        puts("The portal has no job of yours yet.");
    free(text);
    return fflush(stdout) == 0 ? 0 : pm_fail(error, "cannot write: %m");
}

static int act(const struct request *request, const struct pm_config *config,
               struct pm_error *error)
{
    if (request->feed && request->job)
        return pm_running_job_feed(request->job, request->components, config, error);
    json_t *shown = request->job ? find_account(request, config, error)
                                 : pm_sources_account(NULL, &request->fetch, error);
    int status = shown ? print(request, shown, error) : -1;

    json_decref(shown);
    return status;
}

int main(int argc, char **argv)
{
    struct request request = {0};
    struct pm_error error;

    if (parse(argc, argv, &request, &error) < 0) {
        pm_warn("%s", error.text);
        return 2;
    }
    struct pm_config *config = pm_config_load(request.fetch.config, &error);
    int status = config ? act(&request, config, &error) : -1;

    if (status < 0)
        pm_warn("%s", error.text);
    pm_config_free(config);
    return status < 0;
}
