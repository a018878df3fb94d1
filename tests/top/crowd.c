/* Stands in for more ranks than a test machine can run: crowd PAGE COUNT WORLD FOLDER.
 *
 * Copies the page of a real rank that waits in MPI, for the first COUNT ranks of WORLD, and holds
 * their locks. Rank 7 is made to be outside MPI. Each rank's first region is left as a writer
 * leaves it that stops halfway through an update. */
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "lib/model/page.h"

static struct pm_page page;

int main(int argc, char **argv)
{
    int original = argc == 5 ? open(argv[1], O_RDONLY) : -1;

    if (read(original, &page, sizeof page) != sizeof page || chdir(argv[4]) < 0)
        return 1;

    uint64_t waiting = page.lanes[0].mpi;
    page.run.world_size = strtol(argv[3], NULL, 10);
    page.run.launch++;
    *page.run.supervisor = 0;
    memcpy(page.run.job, "17", 3);
    memset(&page.regions[0].states[~page.regions[0].version & 1], 0x55,
           sizeof(struct pm_region_state) / 2);
    for (int rank = 0; rank < strtol(argv[2], NULL, 10); rank++) {
        char name[32];

        page.rank = rank;
        page.pid = rank + 1;
        page.lanes[0].mpi = rank == 7 ? 0 : waiting;
        snprintf(name, sizeof name, "%d.page", page.pid);
        int fd = open(name, O_RDWR | O_CREAT, 0600);
        /* The other threads' lanes stay holes. */
        if (flock(fd, LOCK_EX) < 0 ||
            write(fd, &page, offsetof(struct pm_page, lanes[0].sizes)) < 0 ||
            ftruncate(fd, sizeof page) < 0)
            return 1;
    }
    puts("ready");
    fflush(stdout);
    pause();
}
