/* What embed.py makes of the assets. Private to this folder. */
#ifndef PM_WEB_EMBEDDED_H
#define PM_WEB_EMBEDDED_H

#include "reporter/view/web/web.h"

extern const struct pm_web_asset pm_web_assets[]; /* ends with a NULL path */
extern const char pm_web_before_data[], pm_web_after_data[];

#endif
