# Built once for each MPI, by the rules in m4/mpi.m4.
TRACE_SOURCE_FILES = \
	lib/trace/call.c lib/trace/call.h \
	lib/trace/comms.c lib/trace/comms.h \
	lib/trace/format.h lib/trace/layer.c lib/trace/tracer.h \
	lib/trace/messages.c lib/trace/messages.h \
	lib/trace/requests.c lib/trace/requests.h \
	lib/trace/stream.c lib/trace/stream.h
TRACE_ARCHIVES = libstack.la libmodel.la
TRACE_GENERATOR = lib/trace/generate.py lib/trace/rules.txt
GENERATE_TRACE = PYTHONPATH=$(srcdir)/lib/monitor/generate $(PYTHON) -B $(srcdir)/lib/trace/generate.py
EXTRA_DIST += $(TRACE_GENERATOR)

gen/layer-trace-%.c: $(GENERATOR) $(TRACE_GENERATOR)
	$(AM_V_GEN)$(MPI_PROTOTYPES) | $(GENERATE_TRACE) >$@.tmp && mv $@.tmp $@
