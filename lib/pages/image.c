#include "lib/pages/image.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void pm_mark_if_in_image(char *path, size_t size)
{
    static const char MARK[] = "/.image";
    const size_t length = sizeof MARK - 1;
    struct stat file, known;

    if (!getenv(PM_CONTAINER) || stat(path, &file) < 0 ||
        (stat("/.singularity.d/env/90-environment.sh", &known) == 0 && file.st_dev != known.st_dev))
        return;
    memmove(path + length, path, size - length);
    memcpy(path, MARK, length);
    path[size - 1] = 0;
}
