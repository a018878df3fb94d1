#include "reporter/symbols/demangle.h"

#include <ctype.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reporter/base/text.h"

/* A longer name is easier to read without its template arguments. */
enum { TEMPLATE_BYTES_MAX = 60 };

typedef char *cxx_demangler(const char *symbol, char *buffer, size_t *size, int *status);

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static void erase(char *from, const char *to)
{
    memmove(from, to, strlen(to) + 1);
}

/* Past the signs of an operator's name, which are not brackets; `at` itself if there is none. */
static char *skip_operator(const char *name, char *at)
{
    if (!starts_with(at, "operator") || (at > name && at[-1] != ':' && at[-1] != ' '))
        return at;
    at += strlen("operator");
    if (starts_with(at, "()"))
        return at + 2;
    at += strspn(at, "<>=-");
    return at + (*at == ' ');
}

static void drop_parameters(char *name)
{
    char *at = strrchr(name, ')');

    for (int depth = 0; at && at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0) {
            if (!strstr(at, ")::") || strstr(at, ")::") != strrchr(at, ')'))
                *at = '\0';
            return;
        }
    }
}

/* Only a template's name has a return type, which ends at the last space outside brackets. */
static void drop_return_type(char *name)
{
    char *start = name;
    int depth = 0;

    if (!*name || name[strlen(name) - 1] != '>')
        return;
    for (char *at = name; *(at = skip_operator(name, at)); at++) {
        depth += !!strchr("<([{", *at) - !!strchr(">)]}", *at);
        if (depth == 0 && *at == ' ' && !starts_with(at, " const::"))
            start = at + 1;
    }
    erase(name, start);
}

static void drop_template_arguments(char *name)
{
    char *open = NULL;
    int depth = 0;

    for (char *at = name; *(at = skip_operator(name, at)); at++) {
        if (*at == '<' && depth++ == 0) {
            open = at;
        } else if (*at == '>' && depth > 0 && --depth == 0) {
            erase(open + 1, at);
            at = open + 1;
        }
    }
}

static char *from_cxx(const char *symbol)
{
    static cxx_demangler *demangler;
    static bool sought;
    int status;

    if (!sought) {
        void *runtime = dlopen("libstdc++.so.6", RTLD_LAZY);

        demangler = runtime ? (cxx_demangler *)dlsym(runtime, "__cxa_demangle") : NULL;
        sought = true;
    }
    char *name = demangler ? demangler(symbol, NULL, NULL, &status) : NULL;
    if (!name)
        return NULL;
    for (char *tag; (tag = strstr(name, "[abi:")) && strchr(tag, ']');)
        erase(tag, strchr(tag, ']') + 1);
    drop_parameters(name);
    drop_return_type(name);
    if (strlen(name) > TEMPLATE_BYTES_MAX)
        drop_template_arguments(name);
    return name;
}

/* Puts "::" in place of a `marker`, which is at least as long. */
static bool join_at(char *name, const char *marker)
{
    char *at = strstr(name, marker);

    if (!at || at == name)
        return false;
    at[0] = at[1] = ':';
    erase(at + 2, at + strlen(marker));
    return true;
}

/* Flang writes "_Q", then a capital letter before each scope's lower-case name. */
static char *from_flang(const char *symbol)
{
    char *name = calloc(2, strlen(symbol)), *end = name;

    for (const char *at = symbol + 2; name && *at; at++) {
        if (!isupper((unsigned char)*at))
            *end++ = *at;
        else if (end > name && end[-1] != ':')
            end = stpcpy(end, "::");
    }
    return name;
}

static void from_fortran(char *name, const char *file)
{
    size_t length = strlen(name);
    bool fortran = file && (fnmatch("*.f", file, FNM_CASEFOLD) == 0 ||
                            fnmatch("*.f[079ot][03578rn]", file, FNM_CASEFOLD) == 0);

    if (starts_with(name, "__") && join_at(name + 2, "_MOD_")) { /* GNU */
        erase(name, name + 2);
    } else if (length > 1 && name[length - 1] == '_' && name[length - 2] != '_' &&
               (fortran || (!file && strstr(name, "_mp_")))) {
        name[length - 1] = '\0';
        join_at(name, "_mp_"); /* Intel */
    }
}

/* Cuts what a compiler or linker appended: ".constprop.0", ".cold", "@@GLIBC_2.2". Returns the
 * number of the OpenMP construct that GCC moved into this function, from 1, or 0. */
static long drop_suffixes(char *symbol)
{
    const char *outlined = strstr(symbol, "._omp_fn.");
    long construct = outlined ? strtol(outlined + strlen("._omp_fn."), NULL, 10) + 1 : 0;

    if (*symbol && *symbol != '.')
        symbol[1 + strcspn(symbol + 1, ".@")] = '\0';
    return construct;
}

static void make_utf8(char *text)
{
    json_t *valid = json_string(text);

    for (; !valid && *text; text++)
        if (!isascii(*text))
            *text = '?';
    json_decref(valid);
}

struct pm_name pm_demangle(const char *symbol, const char *file)
{
    struct pm_name name;
    char *plain = strdup(symbol), *decoded = NULL;
    long construct = plain ? drop_suffixes(plain) : 0;
    const char *text = plain ? plain : symbol;

    if (strcmp(text, "MAIN__") == 0 || strcmp(text, "_QQmain") == 0)
        text = "MAIN";
    else if (starts_with(text, ".omp_outlined."))
        text = "[OpenMP region]";
    else if (starts_with(text, "_Z"))
        decoded = from_cxx(text);
    else if (fnmatch("_Q[MFP]*", text, 0) == 0)
        decoded = from_flang(text);
    else if (plain)
        from_fortran(plain, file);
    if (decoded)
        text = decoded;

    while (strlen(text) >= (construct ? 160 : PM_NAME_MAX) && pm_text_scope_length(text))
        text += pm_text_scope_length(text);
    if (construct)
        snprintf(name.text, sizeof name.text, "%.160s [OpenMP %ld]", text, construct);
    else if (snprintf(name.text, sizeof name.text, "%s", text) >= PM_NAME_MAX)
        memcpy(name.text + PM_NAME_MAX - sizeof "...", "...", sizeof "...");
    make_utf8(name.text);
    free(plain);
    free(decoded);
    return name;
}
