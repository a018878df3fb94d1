#include "lib/model/launcher.h"

#include <stdlib.h>
#include <string.h>

enum { INTEL_HYDRA, HYDRA, OPEN_MPI, SRUN, UNKNOWN };

/* The first whose sign is set decides, since an mpiexec may itself run in a step of srun's. */
static const struct pm_launcher launchers[] = {
    [INTEL_HYDRA] = {"mpiexec",
                     "I_MPI_HYDRA_UUID",
                     "PMI_SIZE",
                     "MPI_LOCALNRANKS",
                     {"PMI_RANK"},
                     {"I_MPI_HYDRA_UUID", "HYDRA_BSTRAP_PGID"}},
    [HYDRA] =
        {"mpiexec", "MPI_LOCALNRANKS", "PMI_SIZE", "MPI_LOCALNRANKS", {"PMI_RANK", "PMI_ID"}, {""}},
    [OPEN_MPI] = {"mpiexec",
                  "OMPI_COMM_WORLD_SIZE",
                  "OMPI_COMM_WORLD_SIZE",
                  "OMPI_COMM_WORLD_LOCAL_SIZE",
                  {"OMPI_COMM_WORLD_RANK"},
                  {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
    /* Unlike the job's id, these names are the same in all parts of a heterogeneous job. With
     * --mpi=cray_shasta, PMI_JOBID is also the same in all steps. */
    [SRUN] = {"srun",
              "SLURM_STEP_NUM_TASKS",
              "SLURM_STEP_NUM_TASKS",
              "SLURM_GTIDS",
              {"SLURM_PROCID"},
              {"SLURM_STEP_ID", "PMIX_NAMESPACE", "PMI_JOBID"}},
    [UNKNOWN] = {"",
                 "",
                 "PMI_SIZE",
                 "PMI_LOCAL_SIZE",
                 {"PMI_RANK", "PMIX_RANK", "PMI_ID"},
                 {"PMIX_NAMESPACE", "PALS_APID", "FLUX_JOB_ID"}},
};

static int number(const char *name)
{
    const char *value = getenv(name);

    return value ? (int)strtol(value, NULL, 10) : 0;
}

/* The tasks of a launcher whose daemons srun has started inherit the step's variables. */
static bool is_inside_step(void)
{
    int size = number("PMI_SIZE");

    return size && size != number("SLURM_STEP_NUM_TASKS") && size != number("SLURM_NTASKS");
}

const struct pm_launcher *pm_launcher(void)
{
    for (int i = 0; i < UNKNOWN; i++)
        if (getenv(launchers[i].sign) && !(i == SRUN && is_inside_step()))
            return &launchers[i];
    return &launchers[UNKNOWN];
}

bool pm_launcher_sets_name(const char *variable)
{
    static const char SLURMS[] = "slurm.pmix.";
    const char *name = getenv(variable);

    return name && !(is_inside_step() && strncmp(name, SLURMS, sizeof SLURMS - 1) == 0);
}

int pm_launcher_rank(const struct pm_launcher *launcher)
{
    for (int i = 0; i < PM_LAUNCHER_RANKS; i++)
        if (getenv(launcher->ranks[i]))
            return number(launcher->ranks[i]);
    return 0;
}

int pm_launcher_size(const struct pm_launcher *launcher)
{
    return number(launcher->size);
}

int pm_launcher_local_size(const struct pm_launcher *launcher)
{
    const char *list = getenv(launcher->local_size);
    int length = 1;

    if (launcher != &launchers[SRUN] || !list)
        return number(launcher->local_size);
    while ((list = strchr(list, ',')) && *++list) /* srun lists the node's tasks */
        length++;
    return length;
}
