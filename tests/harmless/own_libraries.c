/* What a program's own json-c, hwloc or libcurl would do to us: the same names, another meaning. */
#include <stdlib.h>

#define TRAP(name)                                                                                 \
    void name(void);                                                                               \
    void name(void)                                                                                \
    {                                                                                              \
        abort();                                                                                   \
    }

TRAP(json_object_get)
TRAP(json_object_iter_next)
TRAP(json_object)
TRAP(curl_easy_init)
TRAP(dwfl_begin)
TRAP(hwloc_topology_set_synthetic)
