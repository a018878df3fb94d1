#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "lib/model/choice.h"
#include "lib/pages/folder.h"
#include "reporter/base/config.h"
#include "reporter/base/install.h"
#include "reporter/doctor/check.h"

static void check_files(void)
{
    static const char *const files[] = {"../libpopmeter-preload.so", "popmeter-finish"};
    char path[PATH_MAX];
    struct pm_error error;
    int missing = 0;

    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        if (pm_install_path(files[i], path, &error) < 0) {
            pm_finding(PM_PROBLEM, "Install popmeter again.", "A file is missing: %s", error.text);
            missing++;
        }
    }
    if (!missing)
        pm_finding(PM_FINE, NULL, "popmeter's libraries are in %s.", dirname(path));
}

static void check_preload(void)
{
    const char *list = getenv("LD_PRELOAD"), *name = list ? strstr(list, "libpopmeter-pre") : NULL;
    char path[PATH_MAX];

    if (!name) {
        pm_finding(PM_NOTE,
                   "Start the job with `popmeter run -- ...`, or after `module load popmeter`.",
                   "LD_PRELOAD does not hold popmeter here. Slurm's plugin may add it in a job.");
        return;
    }
    while (name > list && !strchr(": ", name[-1]))
        name--;
    snprintf(path, sizeof path, "%.*s", (int)strcspn(name, ": "), name);
    if (strchr(path, '/') && access(path, R_OK) < 0)
        pm_finding(PM_PROBLEM, "Correct the path, or load the module again.",
                   "LD_PRELOAD names a library that is missing: %s", path);
    else
        pm_finding(PM_FINE, NULL, "LD_PRELOAD holds %s.", path);
}

static void check_switches(void)
{
    const char *value = getenv("POPMETER"), *least = getenv("POPMETER_MIN_SECONDS");
    struct pm_error error;
    struct pm_config *config = pm_config_load(NULL, &error);
    double seconds = least ? strtod(least, NULL) : config ? config->monitor.min_seconds : 0;

    if (!pm_switch_is_on(value, true))
        pm_finding(PM_PROBLEM, "Run `unset POPMETER`.", "The monitor is switched off: POPMETER=%s.",
                   value);
    else if (value && *value && !pm_switch_is_on(value, false))
        pm_finding(PM_NOTE, "Use on or off.", "POPMETER=%s is taken for on.", value);
    if (!config)
        pm_finding(PM_NOTE, "Correct that line.", "The settings are ignored: %s", error.text);
    if (!pm_switch_is_on(getenv("POPMETER_BOX"), !config || config->monitor.box))
        pm_finding(PM_NOTE, "Set POPMETER_BOX=on.", "The box is switched off.");
    if (seconds > 0)
        pm_finding(PM_NOTE, "Set POPMETER_MIN_SECONDS=0.", "Runs under %g s get no box.", seconds);
    pm_config_free(config);
}

static void check_pages(void)
{
    static const char REMEDY[] = "Set POPMETER_PAGE_DIR to a writable folder on the node itself.";
    long ranks = sysconf(_SC_NPROCESSORS_ONLN);
    char path[PATH_MAX];
    struct statvfs disk;
    int root = pm_root_create(getenv("POPMETER_PAGE_DIR"), getpid(), path);

    if (root < 0 || fstatvfs(root, &disk) < 0 || access(path, W_OK) < 0)
        pm_finding(PM_PROBLEM, REMEDY, "Counters cannot be kept in %s: %s.", path,
                   errno == EPERM ? "it is not yours alone" : strerror(errno));
    else if (disk.f_blocks && disk.f_bavail * disk.f_frsize < ranks * sizeof(struct pm_page))
        pm_finding(PM_PROBLEM, REMEDY, "%s is too full for the counters of %ld ranks.", path,
                   ranks);
    else
        pm_finding(PM_FINE, NULL, "Counters can be kept in %s.", path);
    if (root >= 0) {
        close(root);
        rmdir(path);
    }
}

static void check_output(void)
{
    const char *output = getenv("POPMETER_OUTPUT");
    char path[PATH_MAX];

    if (!output || !*output)
        return;
    snprintf(path, sizeof path, "%s", output);
    const char *folder = dirname(path);
    if (!strchr(folder, '%') && access(folder, W_OK) < 0)
        pm_finding(PM_PROBLEM, "Make that folder, or name another.",
                   "POPMETER_OUTPUT cannot be written in %s: %m.", folder);
}

void pm_check_setup(void)
{
    check_files();
    check_preload();
    check_switches();
    check_pages();
    check_output();
}
