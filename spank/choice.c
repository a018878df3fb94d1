/* Whether the user wants the monitor, and the environment that follows from it.
 * The job's environment is only searched and edited here, never obeyed. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/model/choice.h"
#include "spank/plugin.h"

/* Slurm passes SLURM_ variables on whatever --export says. */
#define FORWARDED "SLURM_POPMETER"

enum { OPTION_SWITCH, OPTION_PROFILE, OPTION_TRACE };

static struct {
    enum pm_choice choice;
    bool profile;
    char trace[PATH_MAX];
} options_given;

static enum pm_choice parse_choice(const char *word)
{
    if (!word || !*word)
        return PM_CHOICE_NONE;
    if (pm_switch_is_on(word, false))
        return PM_CHOICE_ON;
    return pm_switch_is_on(word, true) ? PM_CHOICE_NONE : PM_CHOICE_OFF;
}

static int on_option(int option, const char *value, int remote)
{
    const char *mistake = NULL;

    if (option == OPTION_PROFILE)
        options_given.profile = true;
    else if (option == OPTION_SWITCH && !(options_given.choice = parse_choice(value)))
        mistake = "--popmeter takes on or off";
    else if (option == OPTION_TRACE && (!value || !*value || strlen(value) >= PATH_MAX))
        mistake = "--popmeter-trace takes a folder";
    else if (option == OPTION_TRACE)
        snprintf(options_given.trace, sizeof options_given.trace, "%s", value);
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

static enum pm_choice choice_of_environment(const char *setting, const char *preloads)
{
    enum pm_choice choice = parse_choice(setting);

    return !choice && preloads && strstr(preloads, PM_PRELOAD_FILE) ? PM_CHOICE_ON : choice;
}

void pm_choice_forward(void)
{
    enum pm_choice choice = choice_of_environment(getenv("POPMETER"), getenv("LD_PRELOAD"));

    if (choice)
        setenv(FORWARDED, choice == PM_CHOICE_ON ? "on" : "off", 1);
    else
        unsetenv(FORWARDED);
}

enum pm_choice pm_choice_of_command(void)
{
    enum pm_choice choice =
        options_given.choice ? options_given.choice : parse_choice(getenv(FORWARDED));

    return !choice && (options_given.profile || *options_given.trace) ? PM_CHOICE_ON : choice;
}

const char *pm_step_getenv(spank_t spank, const char *name)
{
    size_t length = strlen(name);
    char **entry = NULL;

    spank_get_item(spank, S_JOB_ENV, &entry);
    for (; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

enum pm_choice pm_choice_of_step(spank_t spank)
{
    enum pm_choice choice = options_given.choice;

    if (!choice)
        choice = choice_of_environment(pm_step_getenv(spank, "POPMETER"),
                                       pm_step_getenv(spank, "LD_PRELOAD"));
    if (!choice)
        choice = parse_choice(pm_step_getenv(spank, FORWARDED));
    if (!choice && (options_given.profile || *options_given.trace))
        choice = PM_CHOICE_ON;
    spank_unsetenv(spank, FORWARDED);
    return choice;
}

/* A step inside a batch job inherits that job's preload, so there may be one to take out. */
void pm_step_switch_off(spank_t spank)
{
    const char *preloads = pm_step_getenv(spank, "LD_PRELOAD");
    char *kept = preloads && strstr(preloads, PM_PRELOAD_FILE) ? strdup(preloads) : NULL;

    if (kept) {
        pm_remove_preload(kept);
        if (*kept)
            spank_setenv(spank, "LD_PRELOAD", kept, 1);
        else
            spank_unsetenv(spank, "LD_PRELOAD");
        free(kept);
    }
    spank_setenv(spank, "POPMETER", "off", 1);
}

static void add_to_list(spank_t spank, const char *name, char separator, const char *item)
{
    const char *list = pm_step_getenv(spank, name);
    char *longer;

    if (!list || !*list) {
        spank_setenv(spank, name, item, 1);
    } else if (asprintf(&longer, "%s%c%s", list, separator, item) >= 0) {
        spank_setenv(spank, name, longer, 1);
        free(longer);
    }
}

/* Whether a list already has `items`, as it does in a step that inherits a monitored job's. */
static bool has_items(const char *list, const char *items)
{
    size_t length = strlen(items);

    for (const char *at = list; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL)
        if (strncmp(at, items, length) == 0 && (at[length] == ',' || !at[length]))
            return true;
    return false;
}

static void set_default_seconds(spank_t spank, const char *name, double seconds)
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
    if (config->monitor.exclude &&
        !has_items(pm_step_getenv(spank, "POPMETER_EXCLUDE"), config->monitor.exclude))
        add_to_list(spank, "POPMETER_EXCLUDE", ',', config->monitor.exclude);
    if (!config->monitor.follow_containers)
        spank_setenv(spank, "POPMETER_FOLLOW_CONTAINERS", "off", 1);
    /* The rest affects only what the user sees, so the user's own values stand. */
    if (!config->monitor.box)
        spank_setenv(spank, "POPMETER_BOX", "off", 0);
    set_default_seconds(spank, "POPMETER_MIN_SECONDS", config->monitor.min_seconds);
    set_default_seconds(spank, "POPMETER_DEADLINE", config->monitor.deadline_seconds);
}

int pm_step_switch_on(spank_t spank, const struct pm_job *job, struct pm_error *error)
{
    char preload[PATH_MAX];

    if (pm_plugin_path("../" PM_PRELOAD_FILE, preload, error) < 0)
        return -1;
    if (strpbrk(preload, ": "))
        return pm_fail(error, "LD_PRELOAD cannot hold the colon or space in %s", preload);
    const char *preloads = pm_step_getenv(spank, "LD_PRELOAD");
    if (!preloads || !strstr(preloads, PM_PRELOAD_FILE))
        add_to_list(spank, "LD_PRELOAD", ':', preload);
    if (options_given.choice == PM_CHOICE_ON)
        spank_setenv(spank, "POPMETER", "on", 1);
    const char *rate = pm_step_getenv(spank, "POPMETER_PROFILE");
    if (options_given.profile && (!rate || !*rate || parse_choice(rate) == PM_CHOICE_OFF))
        spank_setenv(spank, "POPMETER_PROFILE", "on", 1);
    if (*options_given.trace)
        spank_setenv(spank, "POPMETER_TRACE", options_given.trace, 1);
    spank_setenv(spank, "POPMETER_JOB_DIR", job->handover, 1);
    if (pm_config_posts(job->config))
        spank_setenv(spank, "POPMETER_HANDOVER", job->handover, 1);
    pass_settings(spank, job->config);
    return 0;
}
