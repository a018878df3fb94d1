#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/model/choice.h"
#include "reporter/base/child.h"
#include "reporter/base/config.h"
#include "reporter/doctor/check.h"

static bool find_in_path(const char *program, char path[PATH_MAX])
{
    const char *folders = getenv("PATH");

    while (!strchr(program, '/') && folders && *folders) {
        int length = (int)strcspn(folders, ":");
        snprintf(path, PATH_MAX, "%.*s/%s", length, folders, program);
        if (length && access(path, X_OK) == 0)
            return true;
        folders += length + (folders[length] == ':');
    }
    snprintf(path, PATH_MAX, "%s%s", strchr(program, '/') ? "" : "./", program);
    return access(path, R_OK) == 0;
}

static void check_exclusion(const char *path)
{
    struct pm_error error;
    struct pm_config *config = pm_config_load(NULL, &error);
    const char *own = getenv("POPMETER_EXCLUDE");
    const char *list = own || !config ? own : config->monitor.exclude;
    char real[PATH_MAX];

    if (list &&
        (pm_is_excluded(list, path) || (realpath(path, real) && pm_is_excluded(list, real))))
        pm_finding(PM_PROBLEM, "Set POPMETER_EXCLUDE to a list without it.",
                   "%s is excluded by %s: %s", path, own ? "POPMETER_EXCLUDE" : config->path, list);
    pm_config_free(config);
}

/* Whether the file is dynamically linked. Prints why, if LD_PRELOAD will not work for it. */
static bool is_dynamic(const char *path)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    struct stat info = {0};
    bool interpreted = false;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool elf = fd >= 0 && fstat(fd, &info) == 0 &&
               read(fd, &header, sizeof header) == sizeof header &&
               memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    bool native = elf && header.e_ident[EI_CLASS] == ELFCLASS64;

    for (int i = 0; native && i < header.e_phnum; i++)
        if (pread(fd, &segment, sizeof segment, header.e_phoff + i * sizeof segment) ==
            sizeof segment)
            interpreted |= segment.p_type == PT_INTERP;
    if (fd >= 0)
        close(fd);

    if (!elf)
        pm_finding(PM_NOTE, "Ask about the MPI program that it starts.",
                   "%s is a script or no program at all.", path);
    else if (!native)
        pm_finding(PM_PROBLEM, "Build it for 64 bits.", "%s is a 32-bit program.", path);
    else if (!interpreted)
        pm_finding(PM_PROBLEM, "Link it without -static, against the shared MPI library.",
                   "%s is statically linked, so nothing can be preloaded into it.", path);
    else if (info.st_mode & (S_ISUID | S_ISGID))
        pm_finding(PM_PROBLEM, "Run a copy without that bit.",
                   "%s is set-user-ID or set-group-ID, so LD_PRELOAD is ignored.", path);
    return interpreted;
}

static bool mentions_mpi(const char *library)
{
    FILE *file = fopen(library, "re");
    char *word = NULL;
    size_t room = 0;
    bool found = false;

    /* The names of a library's symbols stand near its start, each ended by a zero. */
    for (long seen = 0, length; file && !found && seen < 8 << 20; seen += length) {
        length = getdelim(&word, &room, 0, file);
        if (length <= 0)
            break;
        found = length >= 9 && memcmp(word + length - 9, "MPI_Init", 9) == 0;
    }
    free(word);
    if (file)
        fclose(file);
    return found;
}

/* Loading a library runs its constructors, so a program of its own does that. */
static enum pm_mpi_verdict judge_in_child(const char *library)
{
    const char *words[] = {"popmeter-doctor-library", library, NULL};
    struct pm_error error;

    fflush(stdout);
    int status = pm_spawn_and_wait(words[0], words, &error);
    if (status < 0) {
        pm_finding(PM_PROBLEM, "Install popmeter again.", "%s", error.text);
        return PM_MPI_UNSERVED;
    }
    return WIFEXITED(status) && WEXITSTATUS(status) <= PM_MPI_UNSERVED ? WEXITSTATUS(status)
                                                                       : PM_MPI_NONE;
}

static bool check_libraries(const char *path)
{
    char line[PATH_MAX + 256];
    enum pm_mpi_verdict verdict = PM_MPI_NONE;
    int problems = pm_problems();
    struct pm_child ldd;
    struct pm_error error;

    unsetenv("LD_PRELOAD");
    if (pm_child_start(&ldd, "ldd", (const char *[]){"ldd", path, NULL}, false, &error) < 0) {
        pm_finding(PM_NOTE, NULL, "Its libraries are unknown, because ldd does not run.");
        return true;
    }
    while (fgets(line, sizeof line, ldd.output)) {
        char *arrow = strstr(line, " => "), *library = arrow ? arrow + 4 : line + 1;
        char *address = strstr(library, " (0x");
        if (address)
            *address = 0;
        if (arrow && strncmp(library, "not found", 9) == 0)
            pm_finding(PM_PROBLEM,
                       "Load the module that has it, or add its folder to LD_LIBRARY_PATH.",
                       "It needs %.*s, which is missing.", (int)(arrow - line - 1), line + 1);
        else if (verdict == PM_MPI_NONE && mentions_mpi(library))
            verdict = judge_in_child(library);
    }
    pm_child_finish(&ldd);

    if (verdict == PM_MPI_NONE && pm_problems() == problems && mentions_mpi(path))
        pm_finding(PM_PROBLEM, "Link it against the shared library of a real MPI.",
                   "%s has MPI, or a stand-in for it, statically linked.", path);
    else if (verdict == PM_MPI_NONE && pm_problems() == problems)
        pm_finding(PM_NOTE, "That is fine if it loads MPI later, as Python does with mpi4py.",
                   "%s links no MPI library.", path);
    return verdict != PM_MPI_UNSERVED;
}

bool pm_check_program(const char *program)
{
    char path[PATH_MAX];

    if (!find_in_path(program, path)) {
        pm_finding(PM_PROBLEM, "Give its path.", "%s: %m.", program);
        return false;
    }
    check_exclusion(path);
    return !is_dynamic(path) || check_libraries(path);
}
