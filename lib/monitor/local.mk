# What needs no mpi.h is compiled once, for all monitors and for the unit tests.
noinst_LTLIBRARIES += libmonitor.la
libmonitor_la_CPPFLAGS = $(BASE_CPPFLAGS)
libmonitor_la_CFLAGS = $(MONITOR_C_FLAGS)
libmonitor_la_SOURCES = \
	lib/monitor/rank.c lib/monitor/rank.h \
	lib/monitor/count/lane.c lib/monitor/count/lane.h \
	lib/monitor/count/lead.c lib/monitor/count/lead.h \
	lib/monitor/count/meter.c lib/monitor/count/meter.h \
	lib/monitor/count/polling.c lib/monitor/count/polling.h \
	lib/monitor/count/resources.c lib/monitor/count/resources.h \
	lib/monitor/count/sites.c lib/monitor/count/sites.h \
	lib/monitor/count/sync.c lib/monitor/count/sync.h \
	lib/monitor/count/timeline.c lib/monitor/count/timeline.h \
	lib/monitor/count/usage.c lib/monitor/count/usage.h \
	lib/monitor/run/launch.c lib/monitor/run/launch.h \
	lib/monitor/run/leader.c lib/monitor/run/leader.h \
	lib/monitor/run/reporter.c lib/monitor/run/reporter.h \
	lib/monitor/run/run_folder.c lib/monitor/run/run_folder.h

MONITOR_SOURCE_FILES = \
	lib/monitor/layer.h lib/monitor/prototypes.h \
	lib/monitor/library.c lib/monitor/library.h lib/monitor/world.c lib/monitor/world.h \
	lib/monitor/count/checkpoint.c lib/monitor/count/checkpoint.h \
	lib/monitor/count/counting.c lib/monitor/count/counting.h \
	lib/monitor/count/handles.c lib/monitor/count/handles.h \
	lib/monitor/count/own_cost.c lib/monitor/count/own_cost.h \
	lib/monitor/count/payload.c lib/monitor/count/payload.h \
	lib/monitor/count/polls.c lib/monitor/count/polls.h \
	lib/monitor/count/shared.h \
	lib/monitor/count/suspend.c lib/monitor/count/suspend.h \
	lib/monitor/count/thread.c lib/monitor/count/thread.h \
	lib/monitor/count/timing.c lib/monitor/count/timing.h \
	lib/monitor/count/wrapper.c lib/monitor/count/wrapper.h \
	lib/monitor/regions/api.c lib/monitor/regions/api.h \
	lib/monitor/regions/channel.c lib/monitor/regions/channel.h \
	lib/monitor/regions/collect.c lib/monitor/regions/collect.h \
	lib/monitor/regions/region.h lib/monitor/regions/regions.c lib/monitor/regions/regions.h \
	lib/monitor/regions/tally.c lib/monitor/regions/tally.h \
	lib/monitor/run/layers.c lib/monitor/run/layers.h \
	lib/monitor/run/reduce.c lib/monitor/run/reduce.h \
	lib/monitor/run/control.c lib/monitor/run/run.c lib/monitor/run/run.h

# A stack protector, which some distributions turn on, would slow every call, and wrappers have no
# buffers to protect. Vectorizing the updates of their counters slows them too.
MONITOR_C_FLAGS = $(AM_CFLAGS) -fno-stack-protector -fno-tree-slp-vectorize $(HOT_CFLAGS)

MONITOR_ARCHIVES = libmonitor.la libstack.la libmodel.la

# For a rule whose stem is an MPI's name: prints that MPI's prototypes.
MPI_PROTOTYPES = $(MKDIR_P) gen && $(CC) -E -P $($*_CFLAGS) $(srcdir)/lib/monitor/prototypes.h

gen/monitor-%.c: $(GENERATOR)
	$(AM_V_GEN)$(MPI_PROTOTYPES) | $(GENERATE)/wrappers.py >$@.tmp && mv $@.tmp $@

# A monitor and a trace layer for each MPI, as m4/mpi.m4 lists them.
include build-aux/mpi.mk

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/counting_test tests/unit/polling_test tests/unit/region_test \
	tests/unit/lead_test tests/unit/run_test
tests_unit_counting_test_LDADD = $(MONITOR_ARCHIVES) $(CMOCKA_LIBS)
tests_unit_lead_test_LDADD = $(MONITOR_ARCHIVES) $(CMOCKA_LIBS)
tests_unit_polling_test_LDADD = $(MONITOR_ARCHIVES) $(CMOCKA_LIBS)
tests_unit_region_test_LDADD = $(MONITOR_ARCHIVES) $(CMOCKA_LIBS)
tests_unit_run_test_LDADD = $(MONITOR_ARCHIVES) $(CMOCKA_LIBS)
endif
