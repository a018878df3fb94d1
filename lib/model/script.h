/* Names an interpreter's run after the script or module that it runs. */
#ifndef PM_SCRIPT_H
#define PM_SCRIPT_H

#include <stddef.h>

/* The base name of the script or module if `executable` is Python, R or Julia; else NULL, as for
 * code from an option or standard input. `words` is the command line as /proc has it: `size` bytes
 * of strings, each with its final zero. The result points into `words`, which may be changed. */
const char *pm_script_name(const char *executable, char *words, size_t size);

#endif
