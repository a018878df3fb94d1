/* Prints each number on standard input as every quantity, with "|" after each. */
#include <stdlib.h>

#include "reporter/base/text.h"

int main(void)
{
    for (char line[64]; fgets(line, sizeof line, stdin); putchar('\n'))
        for (int quantity = PM_AS_SECONDS; quantity <= PM_AS_EFFICIENCY; quantity++)
            printf("%s|", pm_text_number(quantity, strtod(line, NULL)).text);
    return 0;
}
