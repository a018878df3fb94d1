/* What the preload keeps about the process: its first settings and directory, and whether it is
 * being measured. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/model/choice.h"
#include "lib/preload/preload.h"

PM_THREAD_LOCAL struct pm_thread *popmeter_preload_thread;
PM_THREAD_LOCAL const struct pm_lane *popmeter_preload_lane;
PM_THREAD_LOCAL struct pm_note popmeter_preload_note;
struct pm_page *_Atomic pm_preload_page;

enum { SETTINGS = 32, CALLBACKS = 8 };
static const char *first_settings[SETTINGS + 1];
static char start_dir[PATH_MAX];
static const void *_Atomic api_table;
static void (*_Atomic callbacks[CALLBACKS])(void);

/* Saves the settings and the directory, which the program may change before MPI_Init. */
__attribute__((constructor)) static void note_settings_and_directory(void)
{
    int count = 0;

    for (char **entry = environ; entry && *entry && count < SETTINGS; entry++)
        if (strncmp(*entry, "POPMETER", 8) == 0)
            first_settings[count++] = *entry;
    if (!getcwd(start_dir, sizeof start_dir))
        start_dir[0] = 0;
}

const char *pm_setting(const char *name)
{
    const char *value = getenv(name);
    size_t length = strlen(name);

    for (const char **entry = first_settings; !value && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            value = *entry + length + 1;
    return value && *value ? value : NULL;
}

const char *pm_start_dir(void)
{
    return start_dir;
}

void pm_monitor_started(struct pm_page *page, const void *api)
{
    pm_preload_page = page;
    api_table = api;
    for (int i = 0; page && i < CALLBACKS && callbacks[i]; i++)
        callbacks[i]();
}

const void *popmeter_preload_api(void)
{
    return api_table;
}

void popmeter_preload_on_start(void (*callback)(void))
{
    for (int i = 0; i < CALLBACKS; i++) {
        void (*held)(void) = NULL;
        if (atomic_compare_exchange_strong(&callbacks[i], &held, callback) || held == callback)
            return;
    }
}

int popmeter_preload_enabled(void)
{
    const char *excluded = pm_setting("POPMETER_EXCLUDE");
    char path[PATH_MAX];

    if (!pm_switch_is_on(pm_setting("POPMETER"), true))
        return false;
    /* The name that it was started by may be a link to the file. */
    return !excluded || !(pm_is_excluded(excluded, program_invocation_name) ||
                          (realpath("/proc/self/exe", path) && pm_is_excluded(excluded, path)));
}

/* AddressSanitizer refuses to start unless its runtime is the first library. That matters only
 * behind one that replaces the functions it watches, and this one replaces none. */
PM_EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
