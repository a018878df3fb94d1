/* Follows a job into a container of Apptainer or Singularity.
 *
 * These hand LD_PRELOAD on to the image, where our path is missing, and every process would print a
 * loader error. So when the preload finds itself in one of those commands, it takes itself out of
 * LD_PRELOAD. Where it is safe, it then starts the command again with options that bind our files
 * into the container, and container.sh puts the preload back from inside. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "lib/model/choice.h"
#include "lib/pages/image.h"
#include "lib/preload/load.h"
#include "lib/preload/preload.h"

enum { OPTIONS_MAX = 8, OPTION_SIZE = 2 * PATH_MAX + 64 };

/* With these a bind can fail, the settings are lost, or the ranks' ids are not the node's. */
static const char REFUSED_LETTERS[] = "wCefp";
static const char REFUSED_OPTIONS[][12] = {"writable", "containall", "cleanenv", "compat",
                                           "fakeroot", "pid",        "oci"};
static const char REFUSED_VARIABLES[][12] = {"WRITABLE", "CONTAINALL",  "CLEANENV", "COMPAT",
                                             "FAKEROOT", "UNSHARE_PID", "OCI"};
enum { REFUSED = sizeof REFUSED_OPTIONS / sizeof *REFUSED_OPTIONS };

static bool is_refused(const char *word)
{
    if (*word != '-')
        return strncmp(word, "instance://", 11) == 0; /* its mounts are made already */
    if (word[1] != '-')
        return word[strcspn(word, "/=")] == 0 && strpbrk(word, REFUSED_LETTERS);
    for (int i = 0; i < REFUSED; i++)
        if (strcspn(word + 2, "=") == strlen(REFUSED_OPTIONS[i]) &&
            strncmp(word + 2, REFUSED_OPTIONS[i], strlen(REFUSED_OPTIONS[i])) == 0)
            return true;
    return false;
}

static bool environment_refuses(void)
{
    char name[32];

    for (int i = 0; i < 2 * REFUSED; i++) {
        snprintf(name, sizeof name, "%s_%s", i % 2 ? "SINGULARITY" : "APPTAINER",
                 REFUSED_VARIABLES[i / 2]);
        if (getenv(name))
            return true;
    }
    return false;
}

/* The index after "exec" or "run", where our options can go, or 0. */
static int place_for_options(char **argv)
{
    int action = 1;

    while (argv[action] && *argv[action] == '-')
        action++;
    if (!argv[action] || (strcmp(argv[action], "exec") != 0 && strcmp(argv[action], "run") != 0))
        return 0;
    /* A word that is no option, and follows none, is the image or comes after it. */
    for (int i = action + 1; argv[i]; i++) {
        if (is_refused(argv[i]))
            return 0;
        if (*argv[i] != '-' && *argv[i - 1] != '-')
            break;
    }
    return action + 1;
}

struct options {
    char words[OPTIONS_MAX][OPTION_SIZE];
    int count;
    bool failed;
};

/* Apptainer splits an option at commas, and expands it as a shell would. */
static bool is_plain(const char *text)
{
    return text && strlen(text) < PATH_MAX && !strpbrk(text, ",\"'`$\\\n");
}

static void add_bind(struct options *options, const char *from, const char *to, const char *mode)
{
    options->failed |= !is_plain(from) || strchr(from, ':') || *from != '/' || access(from, F_OK);
    snprintf(options->words[options->count++], OPTION_SIZE, "--bind=%s:%s:%s", from, to, mode);
}

static void add_variable(struct options *options, const char *name, const char *value)
{
    options->failed |= !is_plain(value);
    snprintf(options->words[options->count++], OPTION_SIZE, "--env=%s=%s", name, value);
}

/* Our files keep their paths, which then also hold for what the container starts on the node.
 * container.sh knows our binds by the first and the last. */
static void add_options(struct options *options, const char *folder)
{
    const char *pages = pm_setting("POPMETER_PAGE_DIR"), *job = pm_setting("POPMETER_JOB_DIR");
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%.*s" PM_PRELOAD_FILE, (int)(basename(folder) - folder), folder);
    add_bind(options, path, path, "ro");
    add_variable(options, PM_CONTAINER, path);
    add_variable(options, "POPMETER_OTHER_PRELOADS", getenv("LD_PRELOAD"));
    add_bind(options, folder, folder, "ro");
    snprintf(path, sizeof path, "%s/container.sh", folder);
    add_bind(options, path, "/.singularity.d/env/zz-popmeter.sh", "ro");
    if (job) { /* its parent also has the log of suspensions */
        snprintf(path, sizeof path, "%.*s", (int)(basename(job) - job - 1), job);
        add_bind(options, path, path, "rw");
    }
    add_bind(options, pages ? pages : "/dev/shm", "/.popmeter-pages", "rw");
}

static void start_again(int argc, char **argv, int place)
{
    struct options *options = calloc(1, sizeof *options);
    char **longer = calloc(argc + OPTIONS_MAX + 1, sizeof *longer), program[PATH_MAX];
    const char *folder = pm_own_folder();

    if (options && longer && folder && realpath("/proc/self/exe", program)) {
        add_options(options, folder);
        memcpy(longer, argv, place * sizeof *argv);
        for (int i = 0; i < options->count; i++)
            longer[place + i] = options->words[i];
        memcpy(longer + place + options->count, argv + place, (argc - place) * sizeof *argv);
        if (!options->failed)
            execv(program, longer);
    }
    free(longer);
    free(options);
}

/* glibc passes the program's arguments to constructors. */
__attribute__((constructor)) static void follow_into_container(int argc, char **argv)
{
    if (argc < 1 ||
        (strcmp(basename(*argv), "apptainer") != 0 && strcmp(basename(*argv), "singularity") != 0))
        return;
    char *preloads = getenv("LD_PRELOAD");
    if (!preloads || !strstr(preloads, PM_PRELOAD_FILE))
        return;
    /* In place, because a Go program reads the environment that it was started with. */
    pm_remove_preload(preloads);

    int place = place_for_options(argv);
    /* Only a supervisor can report from outside. AT_BASE is 0 if the loader was run by name. */
    if (place && !environment_refuses() && pm_setting(PM_SUPERVISOR) && getauxval(AT_BASE) &&
        pm_switch_is_on(pm_setting("POPMETER_FOLLOW_CONTAINERS"), true) &&
        popmeter_preload_enabled())
        start_again(argc, argv, place);
}
