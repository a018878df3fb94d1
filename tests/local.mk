# Test programs that link the libraries. The tests and benchmarks that use one also build it.
if HAVE_CMOCKA
check_PROGRAMS += \
	tests/unit/config_test tests/unit/demangle_test tests/unit/profile_test tests/unit/summary_test \
	tests/unit/activity_test tests/unit/suspension_test tests/unit/usage_test tests/unit/gpu_test
endif

EXTRA_PROGRAMS += tests/bench/scale tests/gather/nodes tests/report/split_run

EXTRA_PROGRAMS += tests/portal/fuzz/reports tests/portal/fuzz/pages tests/portal/fuzz/parts
FUZZ_SHARED = tests/portal/fuzz/use.c
tests_portal_fuzz_reports_SOURCES = $(FUZZ_SHARED) tests/portal/fuzz/mutate.c \
	tests/portal/fuzz/reports.c
tests_portal_fuzz_pages_SOURCES = $(FUZZ_SHARED) tests/portal/fuzz/pages.c
tests_portal_fuzz_parts_SOURCES = $(FUZZ_SHARED) tests/portal/fuzz/mutate.c tests/portal/fuzz/parts.c
