/* The keys of popmeter.conf, and what each accepts. Private to this folder. */
#ifndef PM_SETTINGS_H
#define PM_SETTINGS_H

#include <stddef.h>

#include "reporter/base/config.h"

enum pm_setting_kind {
    /* stored as char * */
    PM_SETTING_WORD,
    PM_SETTING_PATH,
    PM_SETTING_URL,
    PM_SETTING_BASE_URL,
    PM_SETTING_LIST,  /* the key may be repeated, and adds to the list */
    PM_SETTING_PROSE, /* "#" is part of it, and starts no comment */
    /* stored as double */
    PM_SETTING_SECONDS,
    PM_SETTING_BYTES,
    PM_SETTING_SHARE,
    /* stored as bool */
    PM_SETTING_SWITCH,
};

struct pm_setting {
    const char *section, *key;
    enum pm_setting_kind kind;
    size_t offset;       /* in pm_config, or for the section "advice" in pm_config_advice */
    const char *initial; /* as it would be written in the file */
};

enum { PM_SETTINGS_MAX = 64 };

/* Ends with a NULL section. */
extern const struct pm_setting pm_settings[];

/* Checks `value`, which it may change, and stores it in `owner`. */
int pm_setting_store(const struct pm_setting *setting, void *owner, char *value,
                     struct pm_error *error);

/* Frees what pm_setting_store allocated. */
void pm_setting_release(const struct pm_setting *setting, void *owner);

#endif
