#include "reporter/base/config.h"

#include <ctype.h>
#include <fnmatch.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/base/settings.h"

enum { LINE_BYTES_MAX = 8192, LINES_MAX = 5000 };

struct reading {
    FILE *file;
    struct pm_config *config;
    char text[LINE_BYTES_MAX];
    const char *rest; /* the end of `text` that did not fit into inih's 200 bytes */
    int line;
    int set_on[PM_SETTINGS_MAX]; /* the line of each setting */
    int failed_on;
    struct pm_error cause;
};

static bool is_advice(const struct pm_setting *setting)
{
    return strcmp(setting->section, "advice") == 0;
}

static char *trim(char *text)
{
    char *end = text + strlen(text);

    while (end > text && isspace((unsigned char)end[-1]))
        *--end = '\0';
    return text + strspn(text, " \t");
}

/* Text from a web page has no-break spaces, which would silently become part of a name. */
static char *with_plain_spaces(char *text)
{
    for (char *at = text; (at = strstr(at, "\xc2\xa0")); *at = ' ')
        memmove(at, at + 1, strlen(at));
    return text;
}

/* inih's source of lines. It counts them, and removes the indentation that inih would take for a
 * continued value. */
static char *next_line(char *buffer, int size, void *stream)
{
    struct reading *reading = stream;
    char *text = reading->text;

    if (reading->failed_on || !fgets(text, LINE_BYTES_MAX, reading->file))
        return NULL;
    reading->line++;
    bool whole = strchr(text, '\n') || feof(reading->file);
    text = trim(with_plain_spaces(text));
    if (reading->line > LINES_MAX || !whole || strchr(text, '\r')) {
        reading->failed_on = reading->line;
        pm_fail(&reading->cause,
                "expected UTF-8 text of at most %d lines, each under %d bytes and ending in LF or "
                "CRLF",
                LINES_MAX, LINE_BYTES_MAX);
        return NULL;
    }
    size_t fits = strnlen(text, size - 2);
    while (fits > 0 && isspace((unsigned char)text[fits - 1]))
        fits--;
    snprintf(buffer, size, "%.*s\n", (int)fits, text);
    reading->rest = strstr(buffer, " ;") ? "" : text + fits;
    return buffer;
}

static struct pm_config_advice *add_advice(struct pm_config *config, const char *rule, int line)
{
    struct pm_config_advice *advice = (struct pm_config_advice *)pm_config_advice(config, rule);

    if (advice || !(advice = calloc(1, sizeof *advice)))
        return advice;
    if (!(advice->rule = strdup(rule))) {
        free(advice);
        return NULL;
    }
    advice->enabled = true;
    advice->line = line;
    advice->next = config->advice;
    return config->advice = advice;
}

static const struct pm_setting *find_setting(const char *section, const char *key,
                                             struct pm_error *error)
{
    const struct pm_setting *elsewhere = NULL;
    char keys[256] = "";

    for (const struct pm_setting *setting = pm_settings; setting->section; setting++) {
        bool here = strcmp(setting->section, section) == 0;
        if (strcasecmp(setting->key, key) == 0 && here)
            return setting;
        if (strcasecmp(setting->key, key) == 0)
            elsewhere = setting;
        size_t used = strlen(keys);
        if (here)
            snprintf(keys + used, sizeof keys - used, "%s%s", used ? ", " : "", setting->key);
    }
    if (elsewhere)
        pm_fail(error, "\"%s\" belongs under [%s%s]", key, elsewhere->section,
                is_advice(elsewhere) ? ".RULE" : "");
    else if (*keys)
        pm_fail(error, "[%s] has no key \"%s\"; it has %s", section, key, keys);
    else
        pm_fail(error, "\"%s\" is not under [monitor], [bands], [slurm], [portal] or [advice.RULE]",
                key);
    return NULL;
}

/* Removes a "#" comment and quotation marks. inih has removed a ";" comment. */
static char *bare_value(char *value, bool is_prose)
{
    char *mark = is_prose ? NULL : strchr(value, '#');

    while (mark && mark > value && !isblank((unsigned char)mark[-1]))
        mark = strchr(mark + 1, '#');
    if (mark)
        *mark = '\0';
    value = trim(value);
    size_t length = strlen(value);
    if (length >= 2 && strchr("\"'", *value) && strchr(value + 1, *value) == value + length - 1) {
        value[length - 1] = '\0';
        value++;
    }
    return value;
}

static int apply(struct reading *reading, char *section, const char *key, char *value)
{
    struct pm_error *error = &reading->cause;
    const char *rule = NULL;

    if (strncmp(section, "advice.", 7) == 0) {
        rule = section + 7;
        section = "advice";
    }
    const struct pm_setting *setting = find_setting(section, key, error);
    if (!setting)
        return -1;
    if (is_advice(setting) && (!rule || !*rule))
        return pm_fail(error, "[advice] needs the name of a rule, as in [advice.slow_node]");
    int *set_on = &reading->set_on[setting - pm_settings];
    if (*set_on && !rule && setting->kind != PM_SETTING_LIST)
        return pm_fail(error, "%s is already set on line %d", setting->key, *set_on);
    *set_on = reading->line;

    void *owner = rule ? (void *)add_advice(reading->config, rule, reading->line) : reading->config;
    if (!owner)
        return pm_fail(error, "%m");
    value = bare_value(value, setting->kind == PM_SETTING_PROSE);
    if (*value && pm_setting_store(setting, owner, value, error) < 0)
        return pm_fail(error, "%s %s", setting->key, error->text);
    return 0;
}

static int on_key(void *user, const char *section, const char *key, const char *value)
{
    struct reading *reading = user;
    char lower[64], whole[LINE_BYTES_MAX];

    snprintf(lower, sizeof lower, "%s", section);
    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    snprintf(whole, sizeof whole, "%s%s", value, reading->rest);
    if (apply(reading, trim(lower), key, whole) < 0)
        reading->failed_on = reading->line;
    return !reading->failed_on;
}

static int read_file(struct pm_config *config, const char *path, struct pm_error *error)
{
    struct reading reading = {.file = fopen(path, "re"), .config = config};

    if (!reading.file)
        return pm_fail(error, "cannot read %s: %m", path);
    int status = 0, first_bad = ini_parse_stream(next_line, &reading, on_key, &reading);
    if (ferror(reading.file) || first_bad < 0)
        status = pm_fail(error, "cannot read %s: %m", path);
    else if (first_bad && first_bad != reading.failed_on)
        status = pm_fail(error, "%s:%d: expected [section] or key = value", path, first_bad);
    else if (reading.failed_on)
        status = pm_fail(error, "%s:%d: %s", path, reading.failed_on, reading.cause.text);
    fclose(reading.file);
    if (status < 0 || config->bands.fair <= config->bands.good)
        return status;

    int fair_on = reading.set_on[find_setting("bands", "fair", error) - pm_settings];
    int good_on = reading.set_on[find_setting("bands", "good", error) - pm_settings];
    return pm_fail(error, "%s:%d: fair (%g) must not be above good (%g)", path,
                   fair_on > good_on ? fair_on : good_on, config->bands.fair, config->bands.good);
}

static int fill(struct pm_config *config, const char *path, struct pm_error *error)
{
    for (const struct pm_setting *setting = pm_settings; setting->section; setting++) {
        char value[64];
        if (!setting->initial)
            continue;
        snprintf(value, sizeof value, "%s", setting->initial);
        if (pm_setting_store(setting, config, value, error) < 0)
            return -1;
    }
    if (!path)
        return 0;
    if (read_file(config, path, error) < 0)
        return -1;
    if (config->portal.url && !config->portal.public_url &&
        !(config->portal.public_url = strdup(config->portal.url)))
        return pm_fail(error, "%m");
    return (config->path = strdup(path)) ? 0 : pm_fail(error, "%m");
}

struct pm_config *pm_config_read(const char *path, struct pm_error *error)
{
    struct pm_config *config = calloc(1, sizeof *config);

    if (!config) {
        pm_fail(error, "%m");
        return NULL;
    }
    if (fill(config, path, error) < 0) {
        pm_config_free(config);
        return NULL;
    }
    return config;
}

void pm_config_free(struct pm_config *config)
{
    if (!config)
        return;
    for (const struct pm_setting *setting = pm_settings; setting->section; setting++) {
        if (!is_advice(setting))
            pm_setting_release(setting, config);
        else
            for (struct pm_config_advice *advice = config->advice; advice; advice = advice->next)
                pm_setting_release(setting, advice);
    }
    for (struct pm_config_advice *advice = config->advice, *next; advice; advice = next) {
        next = advice->next;
        free(advice->rule);
        free(advice);
    }
    free(config->path);
    free(config);
}

const struct pm_config_advice *pm_config_advice(const struct pm_config *config, const char *rule)
{
    const struct pm_config_advice *advice = config ? config->advice : NULL;

    while (advice && strcmp(advice->rule, rule) != 0)
        advice = advice->next;
    return advice;
}

bool pm_config_list_has(const char *list, const char *word)
{
    while (list && *list) {
        char glob[256];
        size_t length = strcspn(list, ",");
        snprintf(glob, sizeof glob, "%.*s", (int)length, list);
        if (fnmatch(glob, word, 0) == 0)
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}
