noinst_LTLIBRARIES += libmap.la
libmap_la_SOURCES = lib/trace/map.c lib/trace/map.h

TRACE_SOURCE_FILES = \
	lib/trace/call.c lib/trace/call.h \
	lib/trace/comms.c lib/trace/comms.h \
	lib/trace/format.h lib/trace/layer.c lib/trace/tracer.h \
	lib/trace/messages.c lib/trace/messages.h \
	lib/trace/requests.c lib/trace/requests.h \
	lib/trace/stream.c lib/trace/stream.h
TRACE_GENERATOR = lib/trace/generate.py lib/trace/rules.txt
GENERATE_TRACE = PYTHONPATH=$(srcdir)/lib/monitor/generate $(PYTHON) -B $(srcdir)/lib/trace/generate.py
EXTRA_DIST += $(TRACE_GENERATOR)

if HAVE_MPICH
pkglib_LTLIBRARIES += layer-trace-mpich.la
layer_trace_mpich_la_SOURCES = $(TRACE_SOURCE_FILES)
nodist_layer_trace_mpich_la_SOURCES = gen/trace-mpich.c
layer_trace_mpich_la_CPPFLAGS = $(BASE_CPPFLAGS) $(MPICH_CFLAGS)
layer_trace_mpich_la_CFLAGS = $(MONITOR_C_FLAGS)
layer_trace_mpich_la_LDFLAGS = $(MODULE_LDFLAGS)
layer_trace_mpich_la_LIBADD = libmap.la libmodel.la -lpthread
CLEANFILES += gen/trace-mpich.c
gen/trace-mpich.c: $(GENERATOR) $(TRACE_GENERATOR)
	$(AM_V_GEN)$(MKDIR_P) gen && $(CC) -E -P $(MPICH_CFLAGS) $(srcdir)/lib/monitor/prototypes.h | \
	    $(GENERATE_TRACE) >$@.tmp && mv $@.tmp $@
endif

if HAVE_OPENMPI
pkglib_LTLIBRARIES += layer-trace-openmpi.la
layer_trace_openmpi_la_SOURCES = $(TRACE_SOURCE_FILES)
nodist_layer_trace_openmpi_la_SOURCES = gen/trace-openmpi.c
layer_trace_openmpi_la_CPPFLAGS = $(BASE_CPPFLAGS) $(OPENMPI_CFLAGS)
layer_trace_openmpi_la_CFLAGS = $(MONITOR_C_FLAGS)
layer_trace_openmpi_la_LDFLAGS = $(MODULE_LDFLAGS)
layer_trace_openmpi_la_LIBADD = libmap.la libmodel.la -lpthread
CLEANFILES += gen/trace-openmpi.c
gen/trace-openmpi.c: $(GENERATOR) $(TRACE_GENERATOR)
	$(AM_V_GEN)$(MKDIR_P) gen && $(CC) -E -P $(OPENMPI_CFLAGS) $(srcdir)/lib/monitor/prototypes.h | \
	    $(GENERATE_TRACE) >$@.tmp && mv $@.tmp $@
endif
