/* Stands for the shell of an image: `sh -c :` does nothing, and any other script says hello. */
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    return strcmp(argv[argc - 1], ":") != 0 && puts("hello") >= 0 ? 3 : 0;
}
