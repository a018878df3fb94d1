/* A cmocka fixture that gives each test a page of zeros as its state. */
#ifndef PM_TEST_BLANK_PAGE_H
#define PM_TEST_BLANK_PAGE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>

#include "lib/model/page.h"

#include <cmocka.h>

static int map_page(void **state)
{
    *state = mmap(NULL, sizeof(struct pm_page), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                  -1, 0);
    return *state == MAP_FAILED ? -1 : 0;
}

static int unmap_page(void **state)
{
    return munmap(*state, sizeof(struct pm_page));
}

#define page_test(function) cmocka_unit_test_setup_teardown(function, map_page, unmap_page)

#endif
