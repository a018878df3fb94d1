noinst_LIBRARIES += libtrace.a
libtrace_a_SOURCES = \
	reporter/trace/archive.c reporter/trace/archive.h reporter/trace/attach.c \
	reporter/trace/clocks.c reporter/trace/clocks.h reporter/trace/collectives.c \
	reporter/trace/convert.c reporter/trace/convert.h reporter/trace/engine.h \
	reporter/trace/event.h reporter/trace/extrae.c reporter/trace/extrae.h \
	reporter/trace/heap.c reporter/trace/heap.h reporter/trace/memory.h \
	reporter/trace/messages.c reporter/trace/output.c reporter/trace/output.h \
	reporter/trace/paraver.c reporter/trace/perfetto.c reporter/trace/progress.c \
	reporter/trace/progress.h reporter/trace/reader.c reporter/trace/reader.h \
	reporter/trace/regions.c reporter/trace/replay.c reporter/trace/replay.h \
	reporter/trace/rescue.c reporter/trace/sorter.c reporter/trace/sorter.h \
	reporter/trace/steps.c reporter/trace/summary.c reporter/trace/summary.h \
	reporter/trace/survey.c reporter/trace/timeline.c reporter/trace/trace.h
if HAVE_OTF2
libtrace_a_SOURCES += \
	reporter/trace/otf2.c reporter/trace/otf2.h reporter/trace/otf2_definitions.c
endif
