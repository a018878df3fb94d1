#include "reporter/portal/store/folding.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <wctype.h>

#include "lib/model/hash.h"

static locale_t unicode;

static void load_locale(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* To be freed. Text that is not UTF-8 stays as it is. */
static char *lower(const char *text)
{
    size_t size = strlen(text) + 1, room = 4 * size; /* UTF-8's longest letter has four bytes */
    wchar_t *wide = calloc(size, sizeof *wide);
    char *result = calloc(room, 1);
    locale_t before = uselocale(unicode);

    if (wide && result && mbstowcs(wide, text, size) != (size_t)-1) {
        for (wchar_t *letter = wide; *letter; letter++)
            *letter = (wchar_t)towlower(*letter);
        wcstombs(result, wide, room);
    } else if (result) {
        memcpy(result, text, size);
    }
    uselocale(before);
    free(wide);
    return result;
}

static void fold(sqlite3_context *context, int count, sqlite3_value **values)
{
    const char *text = (const char *)sqlite3_value_text(values[count - 1]);
    char *folded = lower(text ? text : "");

    if (!folded)
        sqlite3_result_error_nomem(context);
    else if (sqlite3_user_data(context))
        sqlite3_result_int64(context, text ? (int64_t)(pm_hash_text(0, folded, SIZE_MAX) >> 1) : 0);
    else
        sqlite3_result_text(context, folded, -1, SQLITE_TRANSIENT);
    free(folded);
}

int pm_folding_register(sqlite3 *connection)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;

    pthread_once(&once, load_locale);
    int code = sqlite3_create_function(connection, "folded", 1, flags, NULL, fold, NULL, NULL);
    return code ? code
                : sqlite3_create_function(connection, "folded_key", 1, flags, &once, fold, NULL,
                                          NULL);
}
