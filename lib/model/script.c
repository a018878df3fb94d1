#include "lib/model/script.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

struct words {
    char *at, *end;
};

/* NULL at the end, and for a word that was cut off. */
static char *next(struct words *words)
{
    char *word = words->at, *zero = memchr(word, 0, (size_t)(words->end - word));

    if (!zero)
        return NULL;
    words->at = zero + 1;
    return word;
}

static bool matches(const char *pattern, const char *word)
{
    return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

static char *python_script(struct words *words)
{
    for (char *word; (word = next(words));) {
        if (strcmp(word, "--") == 0)
            return next(words);
        if (*word != '-' || !word[1])
            return word;
        if (word[1] == '-') {
            if (strcmp(word, "--check-hash-based-pycs") == 0)
                next(words);
            continue;
        }
        /* Short options may be joined, and the first that takes a value ends them. */
        char *option = strpbrk(word, "cmWX");
        char *value = !option ? NULL : option[1] ? option + 1 : next(words);
        if (option && *option == 'c')
            return NULL;
        if (value && *option == 'm' && !matches("mpi4py?(.run|.futures)", value))
            return value;
        /* mpi4py's runners go on to a script or a module, and have one option with a value. */
        while (value && *option == 'm' && memchr(words->at, 0, (size_t)(words->end - words->at)) &&
               matches("?(-)-rc", words->at) && next(words))
            next(words);
    }
    return NULL;
}

/* Rscript starts R with --file=SCRIPT. */
static char *r_script(struct words *words)
{
    for (char *word; (word = next(words)) && strcmp(word, "--args") != 0;) {
        if (matches("--file=*", word))
            return strchr(word, '=') + 1;
        if (strcmp(word, "-f") == 0)
            return next(words);
    }
    return NULL;
}

/* Many of Julia's options may have their value in the next word, so this goes by the suffix. */
static char *julia_script(struct words *words)
{
    for (char *word; (word = next(words)) && !matches("@(-[eE]*|--eval*|--print*)", word);) {
        if (matches("@(-L|--load)", word))
            next(words);
        else if (matches("[!-]*.jl", word))
            return word;
    }
    return NULL;
}

static const char *base_name(char *path)
{
    size_t length = strlen(path);

    /* A Python package may be run as its folder or as the __main__.py in it. */
    if (matches("?*/__main__.py", path))
        length -= strlen("__main__.py");
    while (length > 0 && path[length - 1] == '/')
        length--;
    path[length] = 0;

    const char *name = basename(path);
    return matches("?(-|.|..)", name) ? NULL : name;
}

const char *pm_script_name(const char *executable, char *words, size_t size)
{
    struct words rest = {words, words + size};
    char *path = NULL;

    if (!next(&rest))
        return NULL;
    if (matches("@(python|pypy|platform-python)*([0-9.])*([dmt])", executable))
        path = python_script(&rest);
    else if (strcmp(executable, "R") == 0)
        path = r_script(&rest);
    else if (strcmp(executable, "julia") == 0)
        path = julia_script(&rest);
    return path ? base_name(path) : NULL;
}
