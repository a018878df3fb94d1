/* Shows the updates of `popmeter top`: on a full screen with keys, or printed one after another. */
#ifndef PM_SCREEN_H
#define PM_SCREEN_H

#include "reporter/base/config.h"
#include "reporter/top/source.h"

enum pm_top_format { PM_TOP_TEXT, PM_TOP_JSON, PM_TOP_PROMETHEUS, PM_TOP_FORMATS };

struct pm_top {
    struct pm_source_options source;
    enum pm_top_format format;
    bool once; /* print one update. Without this, text takes the full screen. */
    bool feed; /* this is the task that --job starts on a node: call pm_source_feed instead */
};

/* `config` gives the bands, and may be NULL. */
int pm_top_show(const struct pm_top *request, const struct pm_config *config,
                struct pm_error *error);

#endif
