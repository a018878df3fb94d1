/* popmeter doctor --site: checks the chain from the Slurm plugin to the portal. */
#include "reporter/send/doctor.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reporter/analysis/analysis.h"
#include "reporter/config/layout.h"
#include "reporter/send/endpoint.h"
#include "reporter/send/status.h"
#include "reporter/util/install.h"

static const char usage[] =
    "Usage: popmeter doctor --site [--config FILE] [--no-job]\n"
    "Checks the chain from the Slurm plugin to the portal. Run it as root on a compute node.\n\n"
    "  --config FILE  the popmeter.conf to check (default: the one that the plugin reads)\n"
    "  --no-job       do not run a test job\n\n"
    "Exit status: 0 if there is no fault, 1 if there is, 2 for a mistake in the options.\n";

static int faults;

void pm_doctor_say(enum pm_finding finding, const char *subject, const char *format, ...)
{
    static const char *const words[] = {"ok", "note", "FAULT"};
    int cause = errno;
    va_list arguments;

    faults += finding == PM_FINDING_FAULT;
    printf("%-6s%-11s", words[finding], subject);
    errno = cause;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
}

static bool is_roots_alone(const struct stat *file)
{
    return file->st_uid == 0 && !(file->st_mode & (S_IWGRP | S_IWOTH));
}

static void check_config_file(const struct pm_config *config)
{
    struct stat file;

    for (const struct pm_config_advice *advice = config->advice; advice; advice = advice->next)
        if (!pm_advice_is_rule(advice->rule))
            pm_doctor_say(PM_FINDING_FAULT, "config", "%s:%d: popmeter.conf(5) has no rule \"%s\"",
                          config->path, advice->line, advice->rule);
    if (!config->path || stat(config->path, &file) < 0)
        pm_doctor_say(PM_FINDING_NOTE, "config", "there is no popmeter.conf, so the defaults hold");
    else if (!is_roots_alone(&file))
        pm_doctor_say(PM_FINDING_FAULT, "config", "root obeys %s, but others can change it",
                      config->path);
    else if (!(file.st_mode & S_IROTH))
        pm_doctor_say(PM_FINDING_NOTE, "config",
                      "users cannot read %s, which popmeter report JOBID needs", config->path);
    else
        pm_doctor_say(PM_FINDING_OK, "config", "%s, with default = %s", config->path,
                      config->slurm.default_on ? "on" : "off");
}

static void check_parts(void)
{
    static const char *const parts[] = {PM_COMMANDS_TO_LIB "/libpopmeter-preload.so",
                                        PM_COMMANDS_TO_LIB "/slurm/spank_popmeter.so",
                                        "popmeter-finish", "popmeter-collect", "popmeter-send"};
    int before = faults;

    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        char path[PATH_MAX];
        struct pm_error error;
        struct stat file;

        if (pm_install_path(parts[i], path, &error) < 0)
            pm_doctor_say(PM_FINDING_FAULT, "files", "%s", error.text);
        else if (stat(path, &file) < 0 || !is_roots_alone(&file) || !(file.st_mode & S_IROTH))
            pm_doctor_say(PM_FINDING_FAULT, "files", "%s must be root's, and readable by all",
                          path);
    }
    if (faults == before)
        pm_doctor_say(PM_FINDING_OK, "files", "the preload, the plugin and its helpers are there");
}

static void check_folders(const struct pm_config *config)
{
    const char *run_dir = config->slurm.run_dir, *page_dir = pm_config_page_dir(config);
    struct stat folder, spool;

    if (stat(page_dir, &folder) < 0 || (folder.st_mode & 01777) != 01777)
        pm_doctor_say(PM_FINDING_FAULT, "page_dir", "%s must be a folder of mode 1777", page_dir);
    if (lstat(run_dir, &folder) < 0)
        pm_doctor_say(errno == ENOENT ? PM_FINDING_NOTE : PM_FINDING_FAULT, "run_dir",
                      "%s: %m; a node's first job makes it", run_dir);
    else if (!S_ISDIR(folder.st_mode) || !is_roots_alone(&folder) || !(folder.st_mode & S_IXOTH))
        pm_doctor_say(PM_FINDING_FAULT, "run_dir", "%s must be root's folder, of mode 711",
                      run_dir);
    else if (stat(config->slurm.spool, &spool) == 0 && spool.st_dev == folder.st_dev)
        pm_doctor_say(PM_FINDING_NOTE, "run_dir",
                      "jobs can fill %s, and the spool is on the same file system", run_dir);
    else
        pm_doctor_say(PM_FINDING_OK, "run_dir", "%s", run_dir);
}

static void check_token(const char *path)
{
    struct stat file;

    if (!path)
        pm_doctor_say(PM_FINDING_NOTE, "token", "[portal] has no token_file, so none is sent");
    else if (stat(path, &file) == 0 && file.st_mode & S_IRWXO)
        pm_doctor_say(PM_FINDING_FAULT, "token", "any user can post as anyone: chmod o= %s", path);
    else
        pm_doctor_say(PM_FINDING_OK, "token", "%s is closed to users", path);
}

/* An empty object is no report, so a portal that takes the token refuses it and stores nothing. */
static void check_portal(struct pm_endpoint *endpoint, const struct pm_config *config)
{
    struct pm_error error;

    if (pm_endpoint_post(endpoint, NULL, "{}", 2, config->portal.timeout_seconds, &error) ==
        PM_POST_FAILED)
        pm_doctor_say(PM_FINDING_FAULT, "portal", "%s", error.text);
    else
        pm_doctor_say(PM_FINDING_OK, "portal", "%s answers, and takes the token", endpoint->url);
}

static void check_spool(const struct pm_spool *spool)
{
    struct pm_error error;
    struct stat folder;
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    int status = out ? pm_spool_print_status(out, "                 ", spool, &error)
                     : pm_fail(&error, "%m");

    if (out)
        fclose(out);
    if (status < 0)
        pm_doctor_say(PM_FINDING_FAULT, "spool", "%s", error.text);
    else if (stat(spool->path, &folder) == 0 && folder.st_mode & S_IWOTH)
        pm_doctor_say(PM_FINDING_FAULT, "spool", "any user can write to %s", spool->path);
    else
        pm_doctor_say(status ? PM_FINDING_NOTE : PM_FINDING_OK, "spool", "%s", spool->path);
    if (status > 0)
        fputs(text, stdout);
    free(text);
}

/* Takes the steps of popmeter send, and so ends up as its user. */
static void check_delivery(const struct pm_config *config)
{
    struct pm_account sender;
    struct pm_endpoint endpoint;
    struct pm_spool spool;
    struct pm_error error;

    if (pm_account_of_sender(config, &sender, &error) < 0) {
        pm_doctor_say(PM_FINDING_FAULT, "sender", "%s", error.text);
        return;
    }
    if (strcmp(sender.name, "nobody") == 0)
        pm_doctor_say(PM_FINDING_NOTE, "sender",
                      "runs as nobody, like other services; better: useradd --system popmeter");
    else
        pm_doctor_say(PM_FINDING_OK, "sender", "runs as %s", sender.name);
    bool has_endpoint = pm_endpoint_open(&endpoint, config, &error) == 0;
    if (has_endpoint)
        check_token(config->portal.token_file);
    else
        pm_doctor_say(PM_FINDING_FAULT, "portal", "%s", error.text);
    if (pm_spool_open(&spool, config, &sender, &error) == 0)
        check_spool(&spool);
    else
        pm_doctor_say(PM_FINDING_FAULT, "spool", "%s", error.text);
    if (pm_account_become(&sender, &error) < 0)
        pm_doctor_say(PM_FINDING_FAULT, "sender", "%s", error.text);
    else if (has_endpoint)
        check_portal(&endpoint, config);
    pm_spool_close(&spool);
    pm_endpoint_close(&endpoint);
}

static void check_site(const char *path, bool run_job)
{
    char plugins_config[PATH_MAX];
    struct pm_error error;

    pm_doctor_check_plugin(plugins_config);
    check_parts();
    /* The plugin does not heed this variable. */
    unsetenv("POPMETER_CONFIG");
    if (!path && *plugins_config)
        path = plugins_config;
    struct pm_config *config = pm_config_load(path, &error);
    if (!config) {
        pm_doctor_say(PM_FINDING_FAULT, "config", "%s", error.text);
        return;
    }
    check_config_file(config);
    if (run_job)
        pm_doctor_check_job(config);
    check_folders(config);
    if (!pm_config_posts(config))
        pm_doctor_say(PM_FINDING_NOTE, "portal", "[portal] has no url, so jobs only print the box");
    else if (geteuid() != 0)
        pm_doctor_say(PM_FINDING_NOTE, "portal", "only root can check the token, spool and portal");
    else
        check_delivery(config);
    pm_config_free(config);
}

int main(int argc, char **argv)
{
    static const struct option known[] = {
        {"site", no_argument, NULL, 's'},
        {"config", required_argument, NULL, 'c'},
        {"no-job", no_argument, NULL, 'n'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *path = NULL;
    bool run_job = true;

    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'c')
            path = optarg;
        if (option == 'n')
            run_job = false;
        if (option == 'h')
            return fputs(usage, stdout) < 0;
        if (option == '?')
            return 2;
    }
    if (optind < argc) {
        pm_warn("--site takes no program, but got \"%s\"", argv[optind]);
        return 2;
    }
    check_site(path, run_job);
    if (faults)
        printf("\n%d fault%s.\n", faults, faults == 1 ? "" : "s");
    else
        puts("\nNo faults.");
    fflush(stdout);
    _exit(faults > 0); /* as in main.c */
}
