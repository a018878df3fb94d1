/* Whether Slurm loads the plugin, and whether that does its work. */
#include <glob.h>
#include <libgen.h>
#include <slurm/slurm_version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reporter/config/layout.h"
#include "reporter/send/doctor.h"
#include "reporter/util/install.h"

#define PLUGIN "spank_popmeter.so"
#define BLANKS " \t\r\n"
enum { INCLUDE_DEPTH_MAX = 8, LINE_BYTES = 4096 };

static bool is_loaded;

/* Runs one of the fixed commands in this file, and gives the rest of its first line that has
 * `marker`. Without such a line, it gives the last line. */
static bool ask(const char *command, const char *marker, char answer[LINE_BYTES])
{
    FILE *output = popen(command, "re");
    char line[LINE_BYTES];
    bool found = false;

    *answer = '\0';
    while (output && fgets(line, sizeof line, output)) {
        const char *at = strstr(line, marker), *rest = at ? at + strlen(marker) : line;
        if (!found)
            snprintf(answer, LINE_BYTES, "%.*s", (int)strcspn(rest, "\n"), rest);
        found |= at != NULL;
    }
    if (output)
        pclose(output);
    return found;
}

static void check_entry(const char *file, int number, const char *flag, const char *plugin,
                        char *arguments, char config[PATH_MAX])
{
    if (*plugin == '/' && access(plugin, R_OK) < 0)
        pm_doctor_say(PM_FINDING_FAULT, "plugstack", "%s:%d: %s: %m", file, number, plugin);
    else if (strcmp(flag, "required") == 0)
        pm_doctor_say(PM_FINDING_NOTE, "plugstack",
                      "%s:%d: make it \"optional\", or jobs fail after a Slurm upgrade", file,
                      number);
    else
        pm_doctor_say(PM_FINDING_OK, "plugstack", "%s:%d", file, number);
    for (const char *word; (word = strtok_r(NULL, BLANKS, &arguments));) {
        if (strncmp(word, "config=/", 8) == 0)
            snprintf(config, PATH_MAX, "%s", word + 7);
        else
            pm_doctor_say(PM_FINDING_FAULT, "plugstack",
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

static void check_stack(char config[PATH_MAX])
{
    char answer[LINE_BYTES], path[LINE_BYTES + 32], plugin[PATH_MAX] = PLUGIN;
    struct pm_error error;

    if (!ask("timeout 10 scontrol show config 2>&1", "PlugStackConfig", answer)) {
        pm_doctor_say(PM_FINDING_FAULT, "plugstack", "scontrol show config fails: %s", answer);
        return;
    }
    snprintf(path, sizeof path, "%s", answer + strspn(answer, " ="));
    if (*path != '/' && ask("scontrol show config 2>&1", "SLURM_CONF", answer))
        snprintf(path, sizeof path, "%s/plugstack.conf", dirname(answer + strspn(answer, " =")));
    int count = search_stack(path, 0, config);
    pm_install_path(PM_COMMANDS_TO_LIB "/slurm/" PLUGIN, plugin, &error);
    if (count == 0)
        pm_doctor_say(PM_FINDING_FAULT, "plugstack", "%s lacks the line: optional %s", path,
                      plugin);
    if (count > 1)
        pm_doctor_say(PM_FINDING_FAULT, "plugstack", "the plugin is listed %d times", count);
}

void pm_doctor_check_plugin(char config[PATH_MAX])
{
    char answer[LINE_BYTES], built[16];

    *config = '\0';
    snprintf(built, sizeof built, "%d.%02d", SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
             SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER));
    if (!ask("scontrol --version 2>&1", "slurm", answer)) {
        pm_doctor_say(PM_FINDING_FAULT, "slurm", "cannot run scontrol: %s", answer);
        return;
    }
    const char *release = answer + strcspn(answer, "0123456789");
    if (strncmp(release, built, strlen(built)) == 0)
        pm_doctor_say(PM_FINDING_OK, "slurm", "%s, for which the plugin was built", release);
    else
        pm_doctor_say(PM_FINDING_FAULT, "slurm", "%s, but the plugin is for %s: build it again",
                      release, built);
    check_stack(config);
    is_loaded = ask("srun --help 2>&1", "--popmeter=", answer);
    if (is_loaded)
        pm_doctor_say(PM_FINDING_OK, "plugin", "srun loads it");
    else
        pm_doctor_say(PM_FINDING_FAULT, "plugin", "srun does not load it; srun -vv true tells why");
}

void pm_doctor_check_job(const struct pm_config *config)
{
    static const char job[] =
        "env -u LD_PRELOAD -u POPMETER_HANDOVER srun --immediate=10 --time=1 --ntasks=1 --mpi=none "
        "--job-name=popmeter-doctor --chdir=/ --popmeter=on /bin/sh -c 'test -w "
        "\"$POPMETER_HANDOVER\" && w=writable; echo \"ran=$SLURMD_NODENAME $w $LD_PRELOAD\"' 2>&1";
    char answer[LINE_BYTES];
    bool has_lists = config->slurm.include_users || config->slurm.exclude_users ||
                     config->slurm.include_partitions || config->slurm.exclude_partitions;

    if (!is_loaded)
        return;
    if (!ask(job, "ran=", answer)) {
        pm_doctor_say(PM_FINDING_NOTE, "test job", "did not start: %s", answer);
        return;
    }
    int node = (int)strcspn(answer, " ");
    if (strstr(answer, "libpopmeter-preload.so") &&
        (!pm_config_posts(config) || strstr(answer, " writable ")))
        pm_doctor_say(PM_FINDING_OK, "test job", "the plugin switched the monitor on, on %.*s",
                      node, answer);
    else
        pm_doctor_say(has_lists ? PM_FINDING_NOTE : PM_FINDING_FAULT, "test job",
                      "was not monitored on %.*s%s; look for \"popmeter\" in slurmd's log there",
                      node, answer, has_lists ? ", perhaps because it is excluded" : "");
}
