/* Whether the user wants the monitor, and the environment that follows from it.
 * The job's environment is only searched and edited here, never obeyed. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/model/choice.h"
#include "spank/plugin.h"

#define PRELOAD "libpopmeter-preload.so"
/* Slurm passes SLURM_ variables on whatever --export says. */
#define FORWARDED "SLURM_POPMETER"

enum { OPTION_SWITCH, OPTION_PROFILE, OPTION_TRACE };

static struct {
    enum pm_wish wish;
    bool profile;
    char trace[PATH_MAX];
} asked;

static enum pm_wish wish_in(const char *word)
{
    if (!word || !*word)
        return PM_WISH_NONE;
    if (pm_switch_is_on(word, false))
        return PM_WISH_ON;
    return pm_switch_is_on(word, true) ? PM_WISH_NONE : PM_WISH_OFF;
}

static int on_option(int option, const char *value, int remote)
{
    const char *mistake = NULL;

    if (option == OPTION_PROFILE)
        asked.profile = true;
    else if (option == OPTION_SWITCH && !(asked.wish = wish_in(value)))
        mistake = "--popmeter takes on or off";
    else if (option == OPTION_TRACE && (!value || !*value || strlen(value) >= PATH_MAX))
        mistake = "--popmeter-trace takes a folder";
    else if (option == OPTION_TRACE)
        snprintf(asked.trace, sizeof asked.trace, "%s", value);
    if (!mistake || remote)
        return 0;
    slurm_error("%s", mistake);
    return -1;
}

void pm_options_register(spank_t spank)
{
    static struct spank_option options[] = {
        {"popmeter", "on|off", "measure the efficiency of MPI programs", 1, OPTION_SWITCH,
         on_option},
        {"popmeter-profile", NULL, "also find the functions that take the time", 0, OPTION_PROFILE,
         on_option},
        {"popmeter-trace", "DIR", "also write a trace of the MPI calls into DIR", 1, OPTION_TRACE,
         on_option},
    };

    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        spank_option_register(spank, &options[i]);
}

static enum pm_wish wish_of_environment(const char *setting, const char *preloads)
{
    enum pm_wish wish = wish_in(setting);

    return !wish && preloads && strstr(preloads, PRELOAD) ? PM_WISH_ON : wish;
}

void pm_wish_forward(void)
{
    enum pm_wish wish = wish_of_environment(getenv("POPMETER"), getenv("LD_PRELOAD"));

    if (wish)
        setenv(FORWARDED, wish == PM_WISH_ON ? "on" : "off", 1);
    else
        unsetenv(FORWARDED);
}

/* Unlike spank_getenv, this has no limit on the length. The result lasts until the next change. */
static const char *step_getenv(spank_t spank, const char *name)
{
    size_t length = strlen(name);
    char **entry = NULL;

    spank_get_item(spank, S_JOB_ENV, &entry);
    for (; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

enum pm_wish pm_wish_of_step(spank_t spank)
{
    enum pm_wish wish = asked.wish;

    if (!wish)
        wish =
            wish_of_environment(step_getenv(spank, "POPMETER"), step_getenv(spank, "LD_PRELOAD"));
    if (!wish)
        wish = wish_in(step_getenv(spank, FORWARDED));
    if (!wish && (asked.profile || *asked.trace))
        wish = PM_WISH_ON;
    spank_unsetenv(spank, FORWARDED);
    return wish;
}

/* A step inside a batch job inherits that job's preload, so there may be one to take out. */
void pm_step_switch_off(spank_t spank)
{
    const char *preloads = step_getenv(spank, "LD_PRELOAD");
    char *kept = preloads && strstr(preloads, PRELOAD) ? calloc(1, strlen(preloads) + 1) : NULL;

    if (kept) {
        char *end = kept;
        for (size_t length; *preloads; preloads += length + (preloads[length] != '\0')) {
            length = strcspn(preloads, ": ");
            if (length && !memmem(preloads, length, PRELOAD, strlen(PRELOAD)))
                end += sprintf(end, "%s%.*s", end > kept ? ":" : "", (int)length, preloads);
        }
        if (*kept)
            spank_setenv(spank, "LD_PRELOAD", kept, 1);
        else
            spank_unsetenv(spank, "LD_PRELOAD");
        free(kept);
    }
    spank_setenv(spank, "POPMETER", "off", 1);
}

/* Adds `item` to the end of a list, unless that has `known` in it. */
static void add_to_list(spank_t spank, const char *name, char separator, const char *item,
                        const char *known)
{
    const char *list = step_getenv(spank, name);
    char *longer;

    if (!list || !*list) {
        spank_setenv(spank, name, item, 1);
    } else if (!strstr(list, known) && asprintf(&longer, "%s%c%s", list, separator, item) >= 0) {
        spank_setenv(spank, name, longer, 1);
        free(longer);
    }
}

static void offer_seconds(spank_t spank, const char *name, double seconds)
{
    char text[32];

    snprintf(text, sizeof text, "%g", seconds);
    if (seconds > 0)
        spank_setenv(spank, name, text, 0);
}

static void pass_settings(spank_t spank, const struct pm_config *config)
{
    struct stat file;

    spank_setenv(spank, "POPMETER_PAGE_DIR", pm_config_page_dir(config), 1);
    if (config->path && stat(config->path, &file) == 0 && file.st_mode & S_IROTH)
        spank_setenv(spank, "POPMETER_CONFIG", config->path, 1);
    if (config->monitor.exclude)
        add_to_list(spank, "POPMETER_EXCLUDE", ',', config->monitor.exclude,
                    config->monitor.exclude);
    /* The rest affects only what the user sees, so the user's own values stand. */
    if (!config->monitor.box)
        spank_setenv(spank, "POPMETER_BOX", "off", 0);
    offer_seconds(spank, "POPMETER_MIN_SECONDS", config->monitor.min_seconds);
    offer_seconds(spank, "POPMETER_DEADLINE", config->monitor.deadline_seconds);
}

int pm_step_switch_on(spank_t spank, const struct pm_job *job, struct pm_error *error)
{
    char preload[PATH_MAX];

    if (pm_plugin_path("../" PRELOAD, preload, error) < 0)
        return -1;
    if (strpbrk(preload, ": "))
        return pm_fail(error, "LD_PRELOAD cannot hold the colon or space in %s", preload);
    add_to_list(spank, "LD_PRELOAD", ':', preload, PRELOAD);
    if (asked.wish == PM_WISH_ON)
        spank_setenv(spank, "POPMETER", "on", 1);
    const char *rate = step_getenv(spank, "POPMETER_PROFILE");
    if (asked.profile && (!rate || !*rate || wish_in(rate) == PM_WISH_OFF))
        spank_setenv(spank, "POPMETER_PROFILE", "on", 1);
    if (*asked.trace)
        spank_setenv(spank, "POPMETER_TRACE", asked.trace, 1);
    if (pm_config_posts(job->config))
        spank_setenv(spank, "POPMETER_HANDOVER", job->handover, 1);
    pass_settings(spank, job->config);
    return 0;
}
