/* popmeter-gpus NVML_LIBRARY: samples the GPUs that `popmeter run`'s command can see, until its
 * standard input ends. Its standard output is the file of reporter/gpu/usage.h. It needs libc
 * alone, because it runs with the user's LD_LIBRARY_PATH. */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/model/supervisor.h"
#include "reporter/base/child.h"
#include "reporter/base/error.h"
#include "reporter/gpu/watch.h"

int main(int argc, char **argv)
{
    static struct pm_gpu_request request;
    const char *supervisor = getenv(PM_SUPERVISOR);

    if (argc != 2 || !supervisor) {
        pm_warn("popmeter-gpus is for `popmeter run` to start");
        return 2;
    }
    pm_close_from(STDERR_FILENO + 1);
    request = (struct pm_gpu_request){
        argv[1], NULL, {getuid(), PM_SUPERVISOR, {supervisor}}, dup(STDOUT_FILENO)};
    dup2(STDERR_FILENO, STDOUT_FILENO); /* a driver may print */
    if (pm_gpu_watch_start(&request) == 0)
        poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1);
    _exit(0);
}
