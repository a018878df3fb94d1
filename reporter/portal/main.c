/* popmeter portal: serves, backs up or prunes the database. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "reporter/portal/serve.h"
#include "reporter/portal/store/upkeep.h"

/* By the XDG Base Directory Specification, which ignores a relative XDG_DATA_HOME. */
static int default_database(char path[PATH_MAX], bool create, struct pm_error *error)
{
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");

    if (data && data[0] == '/')
        snprintf(path, PATH_MAX, "%s/popmeter/portal.db", data);
    else if (home && home[0])
        snprintf(path, PATH_MAX, "%s/.local/share/popmeter/portal.db", home);
    else
        return pm_fail(error, "HOME is not set, so name the database with --db");
    for (char *slash = path; create && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, 0700) < 0 && errno != EEXIST)
            return pm_fail(error, "cannot create %s: %m", path);
    }
    return 0;
}

static int prune(const struct pm_portal_options *options, struct pm_error *error)
{
    double before = (double)time(NULL) - options->older_than_days * 86400;
    struct pm_pruned pruned;

    if (pm_upkeep_prune(options->db, before, options->dry_run, &pruned, error) < 0)
        return -1;
    printf("%s %" PRId64 " job%s with %" PRId64 " run%s\n",
           options->dry_run ? "Would remove" : "Removed", pruned.jobs, pruned.jobs == 1 ? "" : "s",
           pruned.runs, pruned.runs == 1 ? "" : "s");
    return 0;
}

static int act(struct pm_portal_options options, struct pm_error *error)
{
    char path[PATH_MAX];

    if (!options.db) {
        if (default_database(path, options.action == PM_PORTAL_SERVE, error) < 0)
            return -1;
        options.db = path;
    }
    /* SQLite would take these for a database in memory, which a restart would lose. */
    if (strcmp(options.db, ":memory:") == 0 || strncmp(options.db, "file:", 5) == 0)
        return pm_fail(error, "--db takes the path of a file, not \"%s\"", options.db);
    if (options.action == PM_PORTAL_BACKUP)
        return pm_upkeep_backup(options.db, options.copy, error);
    if (options.action == PM_PORTAL_PRUNE)
        return prune(&options, error);
    return pm_serve(&options, error);
}

int main(int argc, char **argv)
{
    struct pm_portal_options options;
    struct pm_error error;

    if (pm_portal_parse_options(argc, argv, &options, &error) < 0) {
        pm_warn("%s; see popmeter portal --help", error.text);
        return 2;
    }
    if (options.action == PM_PORTAL_HELP) {
        fputs(pm_portal_usage, stdout);
        return 0;
    }
    umask(0077);              /* the database holds every user's jobs */
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error like a full disk */
    if (act(options, &error) < 0) {
        pm_warn("%s", error.text);
        return 1;
    }
    return 0;
}
