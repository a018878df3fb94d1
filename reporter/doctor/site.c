/* The checks of `popmeter doctor --site`, but for those of Slurm itself. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "reporter/analysis/analysis.h"
#include "reporter/base/install.h"
#include "reporter/base/layout.h"
#include "reporter/delivery/spool/endpoint.h"
#include "reporter/delivery/spool/status.h"
#include "reporter/doctor/check.h"

static bool is_roots_alone(const struct stat *file)
{
    return file->st_uid == 0 && !(file->st_mode & (S_IWGRP | S_IWOTH));
}

static void check_config_file(const struct pm_config *config)
{
    struct stat file;

    for (const struct pm_config_advice *advice = config->advice; advice; advice = advice->next)
        if (!pm_advice_label(advice->rule))
            pm_site_finding(PM_PROBLEM, "config", "%s:%d: popmeter.conf(5) has no rule \"%s\"",
                            config->path, advice->line, advice->rule);
    if (!config->path || stat(config->path, &file) < 0)
        pm_site_finding(PM_NOTE, "config", "there is no popmeter.conf, so the defaults hold");
    else if (!is_roots_alone(&file))
        pm_site_finding(PM_PROBLEM, "config", "root obeys %s, but others can change it",
                        config->path);
    else if (!(file.st_mode & S_IROTH))
        pm_site_finding(PM_NOTE, "config",
                        "users cannot read %s, which popmeter report JOBID needs", config->path);
    else
        pm_site_finding(PM_FINE, "config", "%s, with default = %s", config->path,
                        config->slurm.default_on ? "on" : "off");
}

static void check_parts(void)
{
    static const char *const parts[] = {PM_COMMANDS_TO_LIB "/libpopmeter-preload.so",
                                        PM_COMMANDS_TO_LIB "/slurm/spank_popmeter.so",
                                        "popmeter-finish", "popmeter-collect", "popmeter-send"};
    int before = pm_problems();

    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        char path[PATH_MAX];
        struct pm_error error;
        struct stat file;

        if (pm_install_path(parts[i], path, &error) < 0)
            pm_site_finding(PM_PROBLEM, "files", "%s", error.text);
        else if (stat(path, &file) < 0 || !is_roots_alone(&file) || !(file.st_mode & S_IROTH))
            pm_site_finding(PM_PROBLEM, "files", "%s must be root's, and readable by all", path);
    }
    if (pm_problems() == before)
        pm_site_finding(PM_FINE, "files", "the preload, the plugin and its helpers are there");
}

static void check_folders(const struct pm_config *config)
{
    const char *run_dir = config->slurm.run_dir, *page_dir = pm_config_page_dir(config);
    struct stat folder, spool;

    if (stat(page_dir, &folder) < 0 || (folder.st_mode & 01777) != 01777)
        pm_site_finding(PM_PROBLEM, "page_dir", "%s must be a folder of mode 1777", page_dir);
    if (lstat(run_dir, &folder) < 0)
        pm_site_finding(errno == ENOENT ? PM_NOTE : PM_PROBLEM, "run_dir",
                        "%s: %m; a node's first job makes it", run_dir);
    else if (!S_ISDIR(folder.st_mode) || !is_roots_alone(&folder) || !(folder.st_mode & S_IXOTH))
        pm_site_finding(PM_PROBLEM, "run_dir", "%s must be root's folder, of mode 711", run_dir);
    else if (stat(config->slurm.spool, &spool) == 0 && spool.st_dev == folder.st_dev)
        pm_site_finding(PM_NOTE, "run_dir",
                        "jobs can fill %s, and the spool is on the same file system", run_dir);
    else
        pm_site_finding(PM_FINE, "run_dir", "%s", run_dir);
}

static void check_token(const char *path)
{
    struct stat file;

    if (!path)
        pm_site_finding(PM_NOTE, "token", "[portal] has no token_file, so none is sent");
    else if (stat(path, &file) == 0 && file.st_mode & S_IRWXO)
        pm_site_finding(PM_PROBLEM, "token", "any user can post as anyone: chmod o= %s", path);
    else
        pm_site_finding(PM_FINE, "token", "%s is closed to users", path);
}

/* An empty object is no report, so a portal that takes the token refuses it and stores nothing. */
static void check_portal(struct pm_endpoint *endpoint, const struct pm_config *config)
{
    struct pm_error error;

    if (pm_endpoint_post(endpoint, NULL, "{}", 2, config->portal.timeout_seconds, &error) ==
        PM_POST_FAILED)
        pm_site_finding(PM_PROBLEM, "portal", "%s", error.text);
    else
        pm_site_finding(PM_FINE, "portal", "%s answers, and takes the token", endpoint->url);
}

static void check_spool(const struct pm_spool *spool)
{
    struct pm_error error;
    struct stat folder;
    struct statvfs disk;
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    int status = out ? pm_spool_print_status(out, "                 ", spool, &error)
                     : pm_fail(&error, "%m");

    if (out)
        fclose(out);
    if (status < 0)
        pm_site_finding(PM_PROBLEM, "spool", "%s", error.text);
    else if (stat(spool->path, &folder) == 0 && folder.st_mode & S_IWOTH)
        pm_site_finding(PM_PROBLEM, "spool", "any user can write to %s", spool->path);
    else if (statvfs(spool->path, &disk) == 0 && disk.f_blocks > 0 && disk.f_bavail == 0)
        pm_site_finding(PM_PROBLEM, "spool", "the disk of %s is full", spool->path);
    else
        pm_site_finding(status ? PM_NOTE : PM_FINE, "spool", "%s", spool->path);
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
        pm_site_finding(PM_PROBLEM, "sender", "%s", error.text);
        return;
    }
    if (strcmp(sender.name, "nobody") == 0)
        pm_site_finding(PM_NOTE, "sender",
                        "runs as nobody, like other services; better: useradd --system popmeter");
    else
        pm_site_finding(PM_FINE, "sender", "runs as %s", sender.name);
    bool has_endpoint = pm_endpoint_open(&endpoint, config, &error) == 0;
    if (has_endpoint)
        check_token(config->portal.token_file);
    else
        pm_site_finding(PM_PROBLEM, "portal", "%s", error.text);
    bool has_spool = pm_spool_open_with_reserve(&spool, config, &sender, &error) == 0;
    if (!has_spool || spool.is_reserve)
        pm_site_finding(PM_PROBLEM, "spool", "%s", error.text);
    if (has_spool)
        check_spool(&spool);
    if (has_spool && has_endpoint)
        endpoint.gives_receipts = pm_receipt_is_expected(&spool, endpoint.url);
    if (pm_account_become(&sender, &error) < 0)
        pm_site_finding(PM_PROBLEM, "sender", "%s", error.text);
    else if (has_endpoint)
        check_portal(&endpoint, config);
    pm_spool_close(&spool);
    pm_endpoint_close(&endpoint);
}

void pm_check_site(const char *path, bool run_job)
{
    char plugins_config[PATH_MAX];
    struct pm_error error;

    pm_check_plugin(plugins_config);
    check_parts();
    /* The plugin does not heed this variable. */
    unsetenv("POPMETER_CONFIG");
    if (!path && *plugins_config)
        path = plugins_config;
    struct pm_config *config = pm_config_load(path, &error);
    if (!config) {
        pm_site_finding(PM_PROBLEM, "config", "%s", error.text);
        return;
    }
    check_config_file(config);
    if (run_job)
        pm_check_job(config);
    check_folders(config);
    if (!pm_config_posts(config))
        pm_site_finding(PM_NOTE, "portal", "[portal] has no url, so jobs only print the box");
    else if (geteuid() != 0)
        pm_site_finding(PM_NOTE, "portal", "only root can check the token, spool and portal");
    else
        check_delivery(config);
    pm_config_free(config);
}
