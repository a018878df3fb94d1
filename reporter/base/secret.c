#include "reporter/base/secret.h"

#include <stdio.h>
#include <string.h>
#include <sys/random.h>

int pm_secret_generate(char secret[PM_SECRET_RANDOM], struct pm_error *error)
{
    unsigned char bytes[PM_SECRET_RANDOM / 2];

    if (getentropy(bytes, sizeof bytes) < 0)
        return pm_fail(error, "cannot get random bytes: %m");
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(secret + 2 * i, 3, "%02x", bytes[i]);
    return 0;
}

int pm_secret_read(const char *path, char secret[PM_SECRET_MAX], struct pm_error *error)
{
    static const char blanks[] = " \t\r\n";
    char text[2 * PM_SECRET_MAX] = "";
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, sizeof text - 1, file) : 0;
    int result = !file || ferror(file) ? pm_fail(error, "cannot read %s: %m", path) : 0;

    if (file)
        fclose(file);
    if (result < 0)
        return -1;

    const char *word = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    size_t length = 0;

    word += strspn(word, blanks);
    while (word[length] > ' ' && word[length] <= '~')
        length++;
    if (length == 0 || length >= PM_SECRET_MAX ||
        word + length + strspn(word + length, blanks) != text + size)
        return pm_fail(error, "%s must hold one word of 1 to %d ASCII characters", path,
                       PM_SECRET_MAX - 1);
    snprintf(secret, PM_SECRET_MAX, "%.*s", (int)length, word);
    return 0;
}

bool pm_secret_matches(const char *secret, const char *offered)
{
    size_t length = strlen(secret), offered_length = strlen(offered);
    volatile unsigned difference = length == 0 || length != offered_length;

    /* Over the offered length, which the caller knows anyway. */
    for (size_t i = 0; i < offered_length; i++)
        difference |= (unsigned char)(offered[i] ^ secret[i % (length + 1)]);
    return difference == 0;
}
