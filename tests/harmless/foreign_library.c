/* A library that can take the name of any other, and has none of its functions. As a preload, it
 * replaces two that the commands need. */
#include <stdlib.h>

void json_object(void)
{
    abort();
}

void json_loadb(void)
{
    abort();
}
