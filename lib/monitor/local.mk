MONITOR_SOURCE_FILES = \
	lib/monitor/calibrate.c lib/monitor/calibrate.h \
	lib/monitor/handles.c lib/monitor/handles.h \
	lib/monitor/launch.c lib/monitor/launch.h \
	lib/monitor/layers.c lib/monitor/layers.h \
	lib/monitor/node.c lib/monitor/node.h \
	lib/monitor/payload.c lib/monitor/payload.h \
	lib/monitor/peers.c lib/monitor/peers.h \
	lib/monitor/excess.c lib/monitor/excess.h \
	lib/monitor/poll.c lib/monitor/poll.h \
	lib/monitor/rank.c lib/monitor/rank.h \
	lib/monitor/reduce.c lib/monitor/reduce.h \
	lib/monitor/repeat.c lib/monitor/repeat.h \
	lib/monitor/reporter.c lib/monitor/reporter.h \
	lib/monitor/resources.c lib/monitor/resources.h \
	lib/monitor/sync.c lib/monitor/sync.h \
	lib/monitor/thread.c lib/monitor/thread.h \
	lib/monitor/timing.c lib/monitor/timing.h \
	lib/monitor/control.c lib/monitor/library.c lib/monitor/requests.c lib/monitor/sites.c \
	lib/monitor/timeline.c lib/monitor/layer.h lib/monitor/monitor.h lib/monitor/wrapper.h \
	lib/monitor/prototypes.h $(MONITOR_API_SOURCES)

# Wrappers have no buffers to protect, and a distribution's default would add to every call. So
# would packing their counters into vectors.
MONITOR_C_FLAGS = $(AM_CFLAGS) -fno-stack-protector -fno-tree-slp-vectorize $(HOT_CFLAGS)

if HAVE_MPICH
pkglib_LTLIBRARIES += monitor-mpich.la
monitor_mpich_la_SOURCES = $(MONITOR_SOURCE_FILES)
nodist_monitor_mpich_la_SOURCES = gen/wrappers-mpich.c
monitor_mpich_la_CPPFLAGS = $(BASE_CPPFLAGS) $(MPICH_CFLAGS)
monitor_mpich_la_CFLAGS = $(MONITOR_C_FLAGS)
monitor_mpich_la_LDFLAGS = $(MODULE_LDFLAGS)
monitor_mpich_la_LIBADD = libmodel.la -ldl -lpthread
CLEANFILES += gen/wrappers-mpich.c
gen/wrappers-mpich.c: $(GENERATOR)
	$(AM_V_GEN)$(MKDIR_P) gen && $(CC) -E -P $(MPICH_CFLAGS) $(srcdir)/lib/monitor/prototypes.h | \
	    $(GENERATE)/wrappers.py >$@.tmp && mv $@.tmp $@
endif

if HAVE_OPENMPI
pkglib_LTLIBRARIES += monitor-openmpi.la
monitor_openmpi_la_SOURCES = $(MONITOR_SOURCE_FILES)
nodist_monitor_openmpi_la_SOURCES = gen/wrappers-openmpi.c
monitor_openmpi_la_CPPFLAGS = $(BASE_CPPFLAGS) $(OPENMPI_CFLAGS)
monitor_openmpi_la_CFLAGS = $(MONITOR_C_FLAGS)
monitor_openmpi_la_LDFLAGS = $(MODULE_LDFLAGS)
monitor_openmpi_la_LIBADD = libmodel.la -ldl -lpthread
CLEANFILES += gen/wrappers-openmpi.c
gen/wrappers-openmpi.c: $(GENERATOR)
	$(AM_V_GEN)$(MKDIR_P) gen && $(CC) -E -P $(OPENMPI_CFLAGS) $(srcdir)/lib/monitor/prototypes.h | \
	    $(GENERATE)/wrappers.py >$@.tmp && mv $@.tmp $@
endif
