#include "lib/model/calls.h"

#include "lib/model/page.h"

_Static_assert((int)PM_CALLS <= (int)PM_CALLS_MAX, "a page has no room for so many functions");

static const struct {
    const char *name;
    enum pm_call_kind kind;
} calls[PM_CALLS] = {
#define PM_CALL(name, kind) {#name, kind},
#include "calls.inc"
#undef PM_CALL
};

const char *pm_call_name(int call)
{
    return call >= 0 && call < PM_CALLS ? calls[call].name : "unknown";
}

enum pm_call_kind pm_call_kind(int call)
{
    return call >= 0 && call < PM_CALLS ? calls[call].kind : PM_KIND_SETUP;
}

const char *pm_call_kind_name(enum pm_call_kind kind)
{
    static const char *const names[] = {"send",      "receive", "wait",  "poll",    "collective",
                                        "one_sided", "io",      "setup", "control", "query"};
    return names[kind];
}
