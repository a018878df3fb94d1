/* The one part of the analysis that looks at the machine it runs on. */
#include "config.h"

#include "reporter/analysis/analysis.h"

#include <stdlib.h>
#include <string.h>

#include "lib/model/page.h"
#include "lib/model/summary.h"
#include "reporter/analysis/bindings.h"
#include "reporter/report/report.h"

#ifdef HAVE_HWLOC
#include <hwloc.h>

static json_t *cpus_of_each(hwloc_topology_t topology, hwloc_obj_type_t type)
{
    json_t *lists = json_array();

    for (hwloc_obj_t part = NULL; (part = hwloc_get_next_obj_by_type(topology, type, part));) {
        char *list;

        if (hwloc_bitmap_iszero(part->cpuset) ||
            hwloc_bitmap_list_asprintf(&list, part->cpuset) < 0)
            continue;
        json_array_append_new(lists, json_string(list));
        free(list);
    }
    return lists;
}

static void add_machine(json_t *report)
{
    hwloc_topology_t topology;

    /* Every job pays for this. Plugins load GPU and PCI libraries, and the x86 component moves
     * the process to each CPU in turn. */
    setenv("HWLOC_PLUGINS_PATH", "", 1);
    setenv("HWLOC_HIDE_ERRORS", "2", 1);
    if (hwloc_topology_init(&topology) < 0)
        return;
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
    /* On other nodes, the job may have other CPUs than here. */
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (hwloc_topology_load(topology) == 0) {
        bool cores = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE) > 0;

        pm_json_set(report, "topology.cores",
                    cpus_of_each(topology, cores ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU));
        pm_json_set(report, "topology.numa", cpus_of_each(topology, HWLOC_OBJ_NUMANODE));
    }
    hwloc_topology_destroy(topology);
}
#else
static void add_machine(json_t *report)
{
    (void)report;
}
#endif

/* Only in a task of srun do these variables describe the run, and not a whole job around it. */
static void add_allocation(json_t *report)
{
    const char *cpus = getenv("SLURM_CPUS_ON_NODE"), *ids = getenv("SLURM_GTIDS");
    int tasks = 1;

    if (!cpus || !ids || !pm_json_text_is(report, "launcher", "srun"))
        return;
    while ((ids = strchr(ids, ',')) && *++ids)
        tasks++;
    long count = strtol(cpus, NULL, 10);

    pm_json_set(report, "allocation",
                json_pack("{si si sb}", "node_cpus",
                          count > 0 && count <= PM_CPUS_MAX ? (int)count : 0, "node_tasks", tasks,
                          "plugin", getenv("POPMETER_HANDOVER") != NULL));
}

void pm_topology_attach(json_t *report)
{
    add_machine(report);
    add_allocation(report);
}

void pm_topology_attach_ranks(json_t *report, const struct pm_page *const *pages, int count)
{
    enum { LIST_WIDTH = 128 };
    double covered = pm_report_covered(report);

    if (count >= covered && (double)json_array_size(json_object_get(report, "per_rank")) >= covered)
        return;
    json_t *rows = json_array();

    for (int i = 0; i < count && i < PM_BINDINGS_MAX; i++) {
        const struct pm_page *page = pages[i];
        struct pm_cpus cpus = {0};

        if (!pm_page_is_measured(page))
            continue;
        memcpy(cpus.words, page->cpus, sizeof page->cpus);
        json_array_append_new(rows, json_pack("{si ss% si so}", "rank", page->rank, "host",
                                              page->host, strnlen(page->host, PM_HOST), "threads",
                                              pm_rank_threads(page, &page->activity), "cpus",
                                              pm_cpus_text(&cpus, LIST_WIDTH)));
    }
    pm_json_set(report, "topology.ranks", rows);
}
