#include <stdarg.h>

#include "reporter/trace/otf2.h"

struct definer {
    OTF2_GlobalDefWriter *out;
    const struct pm_archive *archive;
    OTF2_StringRef strings, empty;
};

static __attribute__((format(printf, 2, 3))) OTF2_StringRef string(struct definer *d,
                                                                   const char *format, ...)
{
    char text[2 * PM_TRACE_TEXT];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    OTF2_GlobalDefWriter_WriteString(d->out, d->strings, text);
    return d->strings++;
}

static void define_locations(struct definer *d, const uint64_t *counts)
{
    const struct pm_archive *archive = d->archive;
    OTF2_StringRef machine = string(d, "machine"), node = string(d, "node");

    OTF2_GlobalDefWriter_WriteSystemTreeNode(d->out, 0, machine, machine,
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (size_t n = 0; n < archive->nodes.count; n++)
        OTF2_GlobalDefWriter_WriteSystemTreeNode(
            d->out, n + 1, string(d, "%s", archive->nodes.at[n].host), node, 0);
    for (int rank = 0; rank < archive->ranks; rank++)
        OTF2_GlobalDefWriter_WriteLocationGroup(
            d->out, rank, string(d, "MPI Rank %d", rank), OTF2_LOCATION_GROUP_TYPE_PROCESS,
            archive->rows.at[archive->first_rows[rank]].node + 1, OTF2_UNDEFINED_LOCATION_GROUP);
    for (size_t i = 0; i < archive->rows.count; i++) {
        const struct pm_trace_header *header = &archive->rows.at[i].header;
        OTF2_GlobalDefWriter_WriteLocation(d->out, pm_otf2_location(archive, i),
                                           string(d, "Thread %d.%d", header->rank, header->thread),
                                           OTF2_LOCATION_TYPE_CPU_THREAD, counts[i], header->rank);
    }
}

static OTF2_RegionRole role_of(const struct pm_name *name)
{
    const char *text = name->text;

    if (name->region)
        return OTF2_REGION_ROLE_CODE;
    switch (name->kind) {
    case PM_KIND_SEND:
    case PM_KIND_RECEIVE:
        return OTF2_REGION_ROLE_POINT2POINT;
    case PM_KIND_ONE_SIDED:
        return OTF2_REGION_ROLE_RMA;
    case PM_KIND_IO:
        return OTF2_REGION_ROLE_FILE_IO;
    case PM_KIND_COLLECTIVE:
        break;
    default:
        return OTF2_REGION_ROLE_FUNCTION;
    }
    if (strcasestr(text, "barrier"))
        return OTF2_REGION_ROLE_BARRIER;
    if (strcasestr(text, "scan") || strcasestr(text, "neighbor"))
        return OTF2_REGION_ROLE_COLL_OTHER;
    if (strcasestr(text, "all") || strcasestr(text, "reduce_scatter"))
        return OTF2_REGION_ROLE_COLL_ALL2ALL;
    return strcasestr(text, "bcast") || strcasestr(text, "scatter") ? OTF2_REGION_ROLE_COLL_ONE2ALL
                                                                    : OTF2_REGION_ROLE_COLL_ALL2ONE;
}

static void define_regions(struct definer *d)
{
    for (size_t i = 0; i < d->archive->names.count; i++) {
        const struct pm_name *name = &d->archive->names.at[i];
        OTF2_StringRef text = string(d, "%s", name->text);
        OTF2_GlobalDefWriter_WriteRegion(d->out, i, text, text, d->empty, role_of(name),
                                         name->region ? OTF2_PARADIGM_USER : OTF2_PARADIGM_MPI,
                                         OTF2_REGION_FLAG_NONE, d->empty, 0, 0);
    }
}

/* Group 0 lists the location of each world rank, and the others index into it. */
static void define_communicators(struct definer *d)
{
    const struct pm_archive *archive = d->archive;
    uint64_t *members = PM_NEW(uint64_t, archive->ranks);

    for (int rank = 0; rank < archive->ranks; rank++)
        members[rank] = rank;
    OTF2_GlobalDefWriter_WriteGroup(d->out, 0, d->empty, OTF2_GROUP_TYPE_COMM_LOCATIONS,
                                    OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, archive->ranks,
                                    members);
    for (size_t i = 0; i < archive->groups.count; i++) {
        const struct pm_group *group = &archive->groups.at[i];
        for (int k = 0; k < group->size; k++)
            members[k] = group->ranks[k];
        OTF2_GlobalDefWriter_WriteGroup(d->out, i + 1, d->empty, OTF2_GROUP_TYPE_COMM_GROUP,
                                        OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_GLOBAL_MEMBERS,
                                        group->size, members);
    }
    free(members);
    /* Each stream defines the world first. */
    for (size_t i = 0; i < archive->comms.count; i++) {
        const int *groups = archive->comms.at[i].groups;
        OTF2_StringRef name = i ? string(d, "Communicator %zu", i) : string(d, "MPI_COMM_WORLD");
        if (groups[1] < 0)
            OTF2_GlobalDefWriter_WriteComm(d->out, i, name, groups[0] + 1, OTF2_UNDEFINED_COMM,
                                           OTF2_COMM_FLAG_NONE);
        else
            OTF2_GlobalDefWriter_WriteInterComm(d->out, i, name, groups[0] + 1, groups[1] + 1,
                                                OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    }
}

void pm_otf2_define(OTF2_Archive *otf2, const struct pm_archive *archive, const uint64_t *counts)
{
    struct definer d = {.out = OTF2_Archive_GetGlobalDefWriter(otf2), .archive = archive};

    if (!d.out)
        return;
    OTF2_GlobalDefWriter_WriteClockProperties(d.out, 1000000000, 0, archive->duration,
                                              archive->start_ns);
    d.empty = string(&d, "%s", "");
    OTF2_GlobalDefWriter_WriteParadigm(d.out, OTF2_PARADIGM_MPI, string(&d, "MPI"),
                                       OTF2_PARADIGM_CLASS_PROCESS);
    define_locations(&d, counts);
    define_regions(&d);
    define_communicators(&d);
}
