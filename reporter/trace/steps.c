/* Groups a stream's records into steps: a call with all that it did, a region, or the end. */
#include "reporter/trace/clocks.h"
#include "reporter/trace/engine.h"

static int64_t pass(const struct pm_archive *archive, struct pm_player *p, uint64_t ticks)
{
    p->tick += ticks;
    return pm_clocks_time(archive, p->node, p->tick);
}

static int64_t length(const struct pm_archive *archive, const struct pm_player *p, uint64_t ticks)
{
    return (int64_t)((double)ticks * archive->nodes.at[p->node].ns_per_tick);
}

static int64_t last_time(const struct pm_archive *archive, const struct pm_player *p)
{
    return pm_clocks_time(archive, p->node, pm_clocks_last_tick(&archive->rows.at[p->row]));
}

static void read_call(const struct pm_archive *archive, struct pm_player *p)
{
    struct pm_step *step = &p->step;
    struct pm_record record;

    step->calls = 1;
    step->bytes = 0;
    while (pm_reader_next(&p->reader, &record)) {
        if (record.type == PM_RECORD_LEAVE) {
            step->left = pass(archive, p, record.number[0]);
            step->calls = record.number[1];
            return;
        }
        if (record.type == PM_RECORD_BYTES)
            step->bytes = record.number[0];
        else if (record.type == PM_RECORD_REGION || record.type >= PM_RECORD_SEND)
            PM_APPEND(step->details, record);
    }
    step->left = last_time(archive, p); /* the rank stood in this call when it died */
}

void pm_read_step(const struct pm_archive *archive, struct pm_player *p)
{
    struct pm_step *step = &p->step;
    struct pm_record record;

    step->details.count = 0;
    step->useful = 0;
    while (pm_reader_next(&p->reader, &record)) {
        const uint64_t *number = record.number;
        const uint32_t *site;
        step->type = record.type;
        if (record.type == PM_RECORD_ENTER &&
            (site = pm_map_get(&archive->site_of, p->row, number[0]))) {
            step->site = *site;
            step->time = pass(archive, p, number[1]);
            step->useful = length(archive, p, number[2]);
            read_call(archive, p);
            return;
        }
        if (record.type == PM_RECORD_REGION) {
            step->time = pass(archive, p, number[1]);
            PM_APPEND(step->details, record);
            return;
        }
        if (record.type == PM_RECORD_END) {
            step->time = pass(archive, p, number[0]);
            step->useful = length(archive, p, number[1]);
            return;
        }
    }
    step->type = PM_RECORD_END;
    step->time = last_time(archive, p);
}
