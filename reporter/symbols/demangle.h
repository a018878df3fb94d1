/* Turns a linker's symbol into the name that stands in the source. */
#ifndef PM_DEMANGLE_H
#define PM_DEMANGLE_H

enum { PM_NAME_MAX = 200 }; /* bytes, with the final zero */

struct pm_name {
    char text[PM_NAME_MAX];
};

/* C++ names lose their parameters and return type, and their template arguments if they are too
 * long; Fortran's become "module::procedure"; a compiler's clones take the name of the original.
 * `file` is the source file or NULL: it tells whether a final underscore is Fortran's. The result
 * is valid UTF-8. The C++ runtime is loaded at the first C++ name; without it that name stays as
 * it is. Not thread-safe. */
struct pm_name pm_demangle(const char *symbol, const char *file);

#endif
