/* A program's regions may overlap, and any thread may close one. Viewers want them nested within
 * one thread, so a region is shown where it opened, and is split where an outer one closes. */
#include "reporter/trace/engine.h"

static void enter(struct pm_engine *e, struct pm_player *p, struct pm_open_region *region)
{
    region->since = p->now;
    pm_emit(e, p, (struct pm_event){.type = PM_EVENT_ENTER, .name = region->name});
}

void pm_settle_regions(struct pm_engine *e, struct pm_player *p)
{
    struct pm_open_region *regions = p->regions.at;
    size_t count = p->regions.count, kept = 0;

    while (kept < count && !regions[kept].closed)
        kept++;
    for (size_t i = count; i-- > kept;)
        pm_emit(e, p,
                (struct pm_event){.type = PM_EVENT_LEAVE,
                                  .name = regions[i].name,
                                  .since = regions[i].since,
                                  .peer = i ? (int32_t)regions[i - 1].name : 0});
    for (size_t i = kept; i < count; i++) {
        if (regions[i].closed)
            continue;
        regions[kept] = regions[i];
        enter(e, p, &regions[kept++]);
    }
    p->regions.count = kept;
}

void pm_switch_region(struct pm_engine *e, struct pm_player *p, const struct pm_record *record)
{
    const uint32_t *name = pm_map_get(&e->archive->region_of, p->row, record->number[0]);
    const int *rows = &e->archive->first_rows[p->rank];

    for (int row = rows[0]; name && row < rows[1]; row++) {
        struct pm_player *owner = &e->players[row];
        for (size_t i = owner->regions.count; i-- > 0;) {
            if (owner->regions.at[i].name != *name)
                continue;
            owner->regions.at[i].closed = true;
            if (owner == p || owner->step.type != PM_RECORD_LEAVE) {
                owner->now = pm_later(owner->now, p->now);
                pm_settle_regions(e, owner);
            }
            break;
        }
    }
    if (name && record->number[2]) {
        size_t top = PM_APPEND(p->regions, (struct pm_open_region){.name = *name});
        enter(e, p, &p->regions.at[top]);
    }
}
