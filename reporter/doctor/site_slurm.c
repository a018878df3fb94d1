/* Whether Slurm loads the plugin, and whether that does its work. */
#include <glob.h>
#include <libgen.h>
#include <slurm/slurm_version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reporter/base/child.h"
#include "reporter/base/install.h"
#include "reporter/base/layout.h"
#include "reporter/doctor/check.h"

#define PLUGIN "spank_popmeter.so"
/* A configless slurmd, or sackd on a login node, keeps the controller's files here. */
#define CONF_CACHE "/run/slurm/conf"
#define SHOW_CONFIG "timeout 10 scontrol show config"
#define BLANKS " \t\r\n"
enum { INCLUDE_DEPTH_MAX = 8, LINE_BYTES = 4096 };

static bool is_loaded;

/* Runs one of the fixed commands in this file, and gives the rest of its first line that has
 * `marker`. Without such a line, it gives the last line. */
static bool ask(const char *command, const char *marker, char answer[LINE_BYTES])
{
    struct pm_child shell;
    struct pm_error error;
    char line[LINE_BYTES];
    bool found = false;

    *answer = '\0';
    if (pm_child_start(&shell, "/bin/sh", (const char *[]){"sh", "-c", command, NULL}, true,
                       &error) < 0)
        return false;
    pm_child_close_input(&shell);
    while (fgets(line, sizeof line, shell.output)) {
        const char *at = strstr(line, marker), *rest = at ? at + strlen(marker) : line;
        if (!found)
            snprintf(answer, LINE_BYTES, "%.*s", (int)strcspn(rest, "\n"), rest);
        found |= at != NULL;
    }
    pm_child_finish(&shell);
    return found;
}

static void check_entry(const char *file, int number, const char *flag, const char *plugin,
                        char *arguments, char config[PATH_MAX])
{
    if (*plugin == '/' && access(plugin, R_OK) < 0)
        pm_site_finding(PM_PROBLEM, "plugstack", "%s:%d: %s: %m", file, number, plugin);
    else if (strcmp(flag, "required") == 0)
        pm_site_finding(PM_NOTE, "plugstack",
                        "%s:%d: make it \"optional\", or jobs fail after a Slurm upgrade", file,
                        number);
    else
        pm_site_finding(PM_FINE, "plugstack", "%s:%d", file, number);
    for (const char *word; (word = strtok_r(NULL, BLANKS, &arguments));) {
        if (strncmp(word, "config=/", 8) == 0)
            snprintf(config, PATH_MAX, "%s", word + 7);
        else
            pm_site_finding(PM_PROBLEM, "plugstack",
                            "%s:%d: only config=/PATH may follow the plugin, not \"%s\"", file,
                            number, word);
    }
}

/* Counts the plugin's entries in a plugstack.conf and in the files that it includes. */
static int search_stack(const char *path, int depth, char config[PATH_MAX])
{
    FILE *file = depth < INCLUDE_DEPTH_MAX ? fopen(path, "re") : NULL;
    char line[LINE_BYTES], folder[PATH_MAX], pattern[2 * PATH_MAX], *rest;
    int count = 0;

    for (int number = 1; file && fgets(line, sizeof line, file); number++) {
        line[strcspn(line, "#")] = '\0';
        const char *flag = strtok_r(line, BLANKS, &rest);
        const char *target = flag ? strtok_r(NULL, BLANKS, &rest) : NULL;
        glob_t included;

        if (target && strcmp(flag, "include") == 0) {
            snprintf(folder, sizeof folder, "%s", path);
            snprintf(pattern, sizeof pattern, "%s/%s", dirname(folder), target);
            if (glob(*target == '/' ? target : pattern, 0, NULL, &included) != 0)
                continue;
            for (size_t i = 0; i < included.gl_pathc; i++)
                count += search_stack(included.gl_pathv[i], depth + 1, config);
            globfree(&included);
        } else if (target && strstr(target, PLUGIN)) {
            check_entry(path, number, flag, target, rest, config);
            count++;
        }
    }
    if (file)
        fclose(file);
    return count;
}

/* Finds the slurm.conf that this host reads. It has none if each command fetches the settings from
 * the controller. The controller names its own file, which a configless node does not use. */
static bool find_slurm_conf(char path[LINE_BYTES])
{
    const char *chosen = getenv("SLURM_CONF");
    char answer[LINE_BYTES];

    if (chosen)
        snprintf(path, LINE_BYTES, "%s", chosen);
    else if (access(CONF_CACHE "/slurm.conf", F_OK) == 0)
        snprintf(path, LINE_BYTES, CONF_CACHE "/slurm.conf");
    else if (ask(SHOW_CONFIG, "SLURM_CONF", answer))
        snprintf(path, LINE_BYTES, "%s", answer + strspn(answer, " ="));
    else
        return false;
    return access(path, F_OK) == 0;
}

static void check_stack(char config[PATH_MAX])
{
    char answer[LINE_BYTES], path[LINE_BYTES + 32], plugin[PATH_MAX] = PLUGIN;
    struct pm_error error;

    if (!ask(SHOW_CONFIG, "PlugStackConfig", answer)) {
        pm_site_finding(PM_PROBLEM, "plugstack", "scontrol show config fails: %s", answer);
        return;
    }
    snprintf(path, sizeof path, "%s", answer + strspn(answer, " ="));
    if (*path != '/') {
        if (!find_slurm_conf(answer)) {
            pm_site_finding(PM_NOTE, "plugstack",
                            "this host has no copy of Slurm's files; check on a compute node");
            return;
        }
        snprintf(path, sizeof path, "%s/plugstack.conf", dirname(answer));
    }
    int count = search_stack(path, 0, config);
    pm_install_path(PM_COMMANDS_TO_LIB "/slurm/" PLUGIN, plugin, &error);
    if (count == 0 && strcmp(path, CONF_CACHE "/plugstack.conf") == 0)
        pm_site_finding(PM_PROBLEM, "plugstack",
                        "this node is configless: add \"optional %s\" to the controller's "
                        "plugstack.conf, and run scontrol reconfigure",
                        plugin);
    else if (count == 0)
        pm_site_finding(PM_PROBLEM, "plugstack", "%s lacks the line: optional %s", path, plugin);
    if (count > 1)
        pm_site_finding(PM_PROBLEM, "plugstack", "the plugin is listed %d times", count);
}

void pm_check_plugin(char config[PATH_MAX])
{
    char answer[LINE_BYTES], built[16];

    *config = '\0';
    snprintf(built, sizeof built, "%d.%02d", SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
             SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER));
    if (!ask("scontrol --version", "slurm", answer)) {
        pm_site_finding(PM_PROBLEM, "slurm", "cannot run scontrol: %s", answer);
        return;
    }
    const char *release = answer + strcspn(answer, "0123456789");
    if (strncmp(release, built, strlen(built)) == 0)
        pm_site_finding(PM_FINE, "slurm", "%s, for which the plugin was built", release);
    else
        pm_site_finding(PM_PROBLEM, "slurm", "%s, but the plugin is for %s: build it again",
                        release, built);
    check_stack(config);
    is_loaded = ask("srun --help", "--popmeter=", answer);
    if (is_loaded)
        pm_site_finding(PM_FINE, "plugin", "srun loads it");
    else
        pm_site_finding(PM_PROBLEM, "plugin", "srun does not load it; srun -vv true tells why");
}

void pm_check_job(const struct pm_config *config)
{
    static const char job[] =
        "env -u LD_PRELOAD -u POPMETER_HANDOVER srun --immediate=10 --time=1 --ntasks=1 --mpi=none "
        "--job-name=popmeter-doctor --chdir=/ --popmeter=on /bin/sh -c 'test -w "
        "\"$POPMETER_HANDOVER\" && w=writable; echo \"ran=$SLURMD_NODENAME $w $LD_PRELOAD\"'";
    char answer[LINE_BYTES];
    bool has_lists = config->slurm.include_users || config->slurm.exclude_users ||
                     config->slurm.include_partitions || config->slurm.exclude_partitions;

    if (!is_loaded)
        return;
    if (!ask(job, "ran=", answer)) {
        pm_site_finding(PM_NOTE, "test job", "did not start: %s", answer);
        return;
    }
    int node = (int)strcspn(answer, " ");
    if (strstr(answer, "libpopmeter-preload.so") &&
        (!pm_config_posts(config) || strstr(answer, " writable ")))
        pm_site_finding(PM_FINE, "test job", "the plugin switched the monitor on, on %.*s", node,
                        answer);
    else
        pm_site_finding(has_lists ? PM_NOTE : PM_PROBLEM, "test job",
                        "was not monitored on %.*s%s; look for \"popmeter\" in slurmd's log there",
                        node, answer, has_lists ? ", perhaps because it is excluded" : "");
}
