#include "reporter/base/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SITE(member) offsetof(struct pm_config, member)
#define RULE(member) offsetof(struct pm_config_advice, member)

const struct pm_setting pm_settings[] = {
    {"monitor", "exclude", PM_SETTING_LIST, SITE(monitor.exclude), NULL},
    {"monitor", "page_dir", PM_SETTING_PATH, SITE(monitor.page_dir), NULL},
    {"monitor", "min_seconds", PM_SETTING_SECONDS, SITE(monitor.min_seconds), "0"},
    {"monitor", "deadline_seconds", PM_SETTING_SECONDS, SITE(monitor.deadline_seconds), NULL},
    {"monitor", "box", PM_SETTING_SWITCH, SITE(monitor.box), "on"},
    {"monitor", "follow_containers", PM_SETTING_SWITCH, SITE(monitor.follow_containers), "on"},
    {"bands", "good", PM_SETTING_SHARE, SITE(bands.good), "80%"},
    {"bands", "fair", PM_SETTING_SHARE, SITE(bands.fair), "60%"},
    {"slurm", "default", PM_SETTING_SWITCH, SITE(slurm.default_on), "off"},
    {"slurm", "include_partitions", PM_SETTING_LIST, SITE(slurm.include_partitions), NULL},
    {"slurm", "exclude_partitions", PM_SETTING_LIST, SITE(slurm.exclude_partitions), NULL},
    {"slurm", "include_users", PM_SETTING_LIST, SITE(slurm.include_users), NULL},
    {"slurm", "exclude_users", PM_SETTING_LIST, SITE(slurm.exclude_users), NULL},
    {"slurm", "run_dir", PM_SETTING_PATH, SITE(slurm.run_dir), "/run/popmeter"},
    {"slurm", "spool", PM_SETTING_PATH, SITE(slurm.spool), "/var/spool/popmeter"},
    {"slurm", "spool_size", PM_SETTING_BYTES, SITE(slurm.spool_bytes), "256M"},
    {"slurm", "sender_user", PM_SETTING_WORD, SITE(slurm.sender_user), NULL},
    {"slurm", "snapshot_seconds", PM_SETTING_SECONDS, SITE(slurm.snapshot_seconds), "0"},
    {"gpu", "enabled", PM_SETTING_SWITCH, SITE(gpu.enabled), "on"},
    {"gpu", "nvml_library", PM_SETTING_WORD, SITE(gpu.nvml_library), "libnvidia-ml.so.1"},
    {"portal", "url", PM_SETTING_BASE_URL, SITE(portal.url), NULL},
    {"portal", "public_url", PM_SETTING_BASE_URL, SITE(portal.public_url), NULL},
    {"portal", "post_url", PM_SETTING_URL, SITE(portal.post_url), NULL},
    {"portal", "token_file", PM_SETTING_PATH, SITE(portal.token_file), NULL},
    {"portal", "ca_file", PM_SETTING_PATH, SITE(portal.ca_file), NULL},
    {"portal", "munge_socket", PM_SETTING_PATH, SITE(portal.munge_socket), NULL},
    {"portal", "timeout_seconds", PM_SETTING_SECONDS, SITE(portal.timeout_seconds), "10"},
    {"advice", "title", PM_SETTING_PROSE, RULE(title), NULL},
    {"advice", "next_step", PM_SETTING_PROSE, RULE(next_step), NULL},
    {"advice", "link", PM_SETTING_URL, RULE(link), NULL},
    {"advice", "enabled", PM_SETTING_SWITCH, RULE(enabled), NULL},
    {0},
};
_Static_assert(sizeof pm_settings / sizeof *pm_settings <= PM_SETTINGS_MAX, "too many settings");

struct unit {
    const char *names; /* each between commas */
    double times, over;
};

static const struct quantity {
    const char *expected;
    double most;
    struct unit units[5];
} quantities[] = {
    [PM_SETTING_SECONDS] = {"a time such as 30, 0.5, 5m or 2h",
                            1e9,
                            {{",,s,sec,seconds,", 1, 1}, {",m,min,", 60, 1}, {",h,", 3600, 1}}},
    [PM_SETTING_BYTES] = {"a size such as 500K, 256M or 2G",
                          1e15,
                          {{",,b,", 1, 1},
                           {",k,kb,kib,", 1 << 10, 1},
                           {",m,mb,mib,", 1 << 20, 1},
                           {",g,gb,gib,", 1 << 30, 1}}},
    [PM_SETTING_SHARE] = {"a share from 0 to 1, such as 0.8 or 80%",
                          1,
                          {{",,", 1, 1}, {",%,", 1, 100}}},
};

static bool is_among(const char *word, const char *names)
{
    char wrapped[16];

    return !strchr(word, ',') && snprintf(wrapped, sizeof wrapped, ",%s,", word) < 16 &&
           strcasestr(names, wrapped);
}

static int store_number(const struct quantity *quantity, double *target, const char *value,
                        struct pm_error *error)
{
    char *end;
    double number = strtod(value, &end);
    const char *name = end + strspn(end, " \t");

    for (const struct unit *unit = quantity->units; end > value && unit->names; unit++) {
        double scaled = number * unit->times / unit->over;
        if (is_among(name, unit->names) && scaled >= 0 && scaled <= quantity->most) {
            *target = scaled;
            return 0;
        }
    }
    return pm_fail(error, "must be %s, not \"%s\"", quantity->expected, value);
}

static int store_switch(bool *target, const char *value, struct pm_error *error)
{
    *target = is_among(value, ",on,yes,true,1,");
    if (!*target && !is_among(value, ",off,no,false,0,"))
        return pm_fail(error, "must be on or off, not \"%s\"", value);
    return 0;
}

static int store_list(char **target, char *value, struct pm_error *error)
{
    size_t used = *target ? strlen(*target) : 0;
    char *list = realloc(*target, used + strlen(value) + 2);

    if (!list)
        return pm_fail(error, "%m");
    list[used] = '\0';
    for (char *word; (word = strtok_r(value, ", \t\"'", &value));)
        used += sprintf(list + used, "%s%s", used ? "," : "", word);
    *target = list;
    return 0;
}

static int store_text(enum pm_setting_kind kind, char **target, char *value, struct pm_error *error)
{
    if (kind == PM_SETTING_PATH && *value != '/')
        return pm_fail(error, "must be a path that starts with /, not \"%s\"", value);
    if (kind != PM_SETTING_PATH && kind != PM_SETTING_PROSE && strpbrk(value, " \t"))
        return pm_fail(error, "must have no space in it, but is \"%s\"", value);
    if (kind == PM_SETTING_URL || kind == PM_SETTING_BASE_URL) {
        size_t scheme = strncasecmp(value, "https://", 8) == 0  ? 8
                        : strncasecmp(value, "http://", 7) == 0 ? 7
                                                                : 0;
        if (!scheme || !value[scheme] || value[scheme] == '/')
            return pm_fail(error, "must start with http://HOST or https://HOST, not \"%s\"", value);
        memcpy(value, "https", scheme - 3);
    }
    if (kind == PM_SETTING_PATH || kind == PM_SETTING_BASE_URL)
        for (char *last = value + strlen(value) - 1; last > value && *last == '/'; last--)
            *last = '\0';
    free(*target);
    *target = strdup(value);
    return *target ? 0 : pm_fail(error, "%m");
}

int pm_setting_store(const struct pm_setting *setting, void *owner, char *value,
                     struct pm_error *error)
{
    void *target = (char *)owner + setting->offset;

    switch (setting->kind) {
    case PM_SETTING_SECONDS:
    case PM_SETTING_BYTES:
    case PM_SETTING_SHARE:
        return store_number(&quantities[setting->kind], target, value, error);
    case PM_SETTING_SWITCH:
        return store_switch(target, value, error);
    case PM_SETTING_LIST:
        return store_list(target, value, error);
    default:
        return store_text(setting->kind, target, value, error);
    }
}

void pm_setting_release(const struct pm_setting *setting, void *owner)
{
    if (setting->kind <= PM_SETTING_PROSE)
        free(*(char **)((char *)owner + setting->offset));
}
