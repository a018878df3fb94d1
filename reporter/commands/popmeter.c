/* The popmeter command: runs the program that does the work of each subcommand. It starts with the
 * user's LD_LIBRARY_PATH, so it must link nothing but libc. */
#include "config.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "reporter/base/install.h"
#include "reporter/base/layout.h"

static const struct command {
    const char *name, *purpose;
} commands[] = {
    {"run", "run an MPI job and print its efficiency"},
    {"job", "show where the hours of a Slurm job went"},
    {"report", "show a saved report, or the report of a job"},
    {"top", "watch running jobs"},
    {"compare", "compare runs: a scaling table, or a regression gate"},
    {"trace", "convert a recorded trace for a viewer"},
    {"doctor", "tell why there was no report"},
    {"send", "post spooled reports to the portal"},
    {"portal", "serve reports to browsers"},
};
enum { COMMANDS = sizeof commands / sizeof *commands };

static void usage(FILE *out)
{
    fputs("Usage: popmeter COMMAND [OPTION]...\n"
          "Measures how much of an MPI job's time is useful work.\n\n",
          out);
    for (int i = 0; i < COMMANDS; i++)
        fprintf(out, "  %-9s%s\n", commands[i].name, commands[i].purpose);
    fputs("\nStart with:  popmeter run -- mpiexec -n 4 ./app\n"
          "Each command has --help.\n",
          out);
}

static bool is_command(const char *name)
{
    for (int i = 0; i < COMMANDS; i++)
        if (strcmp(name, commands[i].name) == 0)
            return true;
    return false;
}

int main(int argc, char **argv)
{
    char relative[PATH_MAX], path[PATH_MAX], name[32];
    struct pm_error error;

    if (argc < 2) {
        usage(stderr);
        return 2;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        usage(stdout);
        return 0;
    }
    if (!strcmp(argv[1], "--version")) {
        puts(PACKAGE_STRING);
        return 0;
    }
    if (!is_command(argv[1])) {
        pm_warn("there is no command \"%s\"; popmeter --help lists them", argv[1]);
        return 2;
    }
    snprintf(relative, sizeof relative, "%s/popmeter-%s", PM_BIN_TO_COMMANDS, argv[1]);
    if (pm_install_path(relative, path, &error) < 0) {
        pm_warn("this installation was built without \"%s\" (%s)", argv[1], error.text);
        return 127;
    }
    snprintf(name, sizeof name, "popmeter %s", argv[1]);
    argv[1] = name;
    execve(path, argv + 1, pm_install_environment());
    pm_warn("cannot run %s: %m", path);
    return 126;
}
