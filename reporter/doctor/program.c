#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/model/choice.h"
#include "reporter/config/config.h"
#include "reporter/doctor/check.h"
#include "reporter/util/install.h"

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

/* Says what is wrong unless the loader will honour LD_PRELOAD for this file. */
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

static void check_monitor(const char *library, const char *abi)
{
    char name[64], path[PATH_MAX];
    struct pm_error error;

    snprintf(name, sizeof name, "monitor-%s.so", abi);
    if (pm_install_path(name, path, &error) < 0)
        pm_finding(PM_PROBLEM, "Build popmeter again where that MPI's compiler wrapper is in PATH.",
                   "The monitor for %s is missing: %s", library, error.text);
    else
        pm_finding(PM_FINE, NULL, "It uses %s, which the monitor for %s serves.", library, abi);
}

static bool defines(void *handle, const char *library, const char *name)
{
    void *symbol = dlsym(handle, name);
    Dl_info where;

    return symbol && dladdr(symbol, &where) && strcmp(where.dli_fname, library) == 0;
}

enum verdict { NO_MPI, SERVED, UNSERVED };

static enum verdict judge_library(const char *library)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);

    if (!handle || !defines(handle, library, "MPI_Init"))
        return NO_MPI;
    if (!defines(handle, library, "PMPI_Init")) {
        if (dlsym(handle, "PMPI_Init") && pm_mpi_abi(handle)) /* a tool in front of an MPI */
            return NO_MPI;
        pm_finding(PM_PROBLEM, "Use the build of the program that links a real MPI.",
                   "%s is a stand-in for MPI: it has no PMPI_ functions.", library);
    } else if (!pm_mpi_abi(handle)) {
        pm_finding(
            PM_PROBLEM,
            "Use Open MPI 3 or later, or an MPI with MPICH's ABI (version 12 of its library).",
            "%s is an unknown MPI, so its calls are passed on unmeasured.", library);
    } else {
        check_monitor(library, pm_mpi_abi(handle));
    }
    return pm_problems() ? UNSERVED : SERVED;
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

static FILE *list_libraries(const char *path, pid_t *lister)
{
    posix_spawn_file_actions_t files;
    char *argv[] = {"ldd", (char *)path, NULL};
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return NULL;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
    int failure = posix_spawnp(lister, "ldd", &files, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    if (failure)
        close(ends[0]);
    return failure ? NULL : fdopen(ends[0], "r");
}

/* Loading a library runs its constructors, so a child does it. */
static enum verdict judge_apart(const char *library)
{
    int status = 0;

    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        enum verdict verdict = judge_library(library);
        fflush(stdout);
        _exit(verdict);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
        return NO_MPI;
    return WEXITSTATUS(status);
}

static bool check_libraries(const char *path)
{
    char line[PATH_MAX + 256];
    enum verdict verdict = NO_MPI;
    int problems = pm_problems();
    pid_t lister;

    unsetenv("LD_PRELOAD");
    FILE *listing = list_libraries(path, &lister);
    if (!listing) {
        pm_finding(PM_NOTE, NULL, "Its libraries are unknown, because ldd does not run.");
        return true;
    }
    while (fgets(line, sizeof line, listing)) {
        char *arrow = strstr(line, " => "), *library = arrow ? arrow + 4 : line + 1;
        char *address = strstr(library, " (0x");
        if (address)
            *address = 0;
        if (arrow && strncmp(library, "not found", 9) == 0)
            pm_finding(PM_PROBLEM,
                       "Load the module that has it, or add its folder to LD_LIBRARY_PATH.",
                       "It needs %.*s, which is missing.", (int)(arrow - line - 1), line + 1);
        else if (verdict == NO_MPI && mentions_mpi(library))
            verdict = judge_apart(library);
    }
    fclose(listing);
    waitpid(lister, NULL, 0);

    if (verdict == NO_MPI && pm_problems() == problems && mentions_mpi(path))
        pm_finding(PM_PROBLEM, "Link it against the shared library of a real MPI.",
                   "%s has MPI, or a stand-in for it, statically linked.", path);
    else if (verdict == NO_MPI && pm_problems() == problems)
        pm_finding(PM_NOTE, "That is fine if it loads MPI later, as Python does with mpi4py.",
                   "%s links no MPI library.", path);
    return verdict != UNSERVED;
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
