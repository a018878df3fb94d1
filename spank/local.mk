dist_man_MANS += spank/spank_popmeter.8

if HAVE_SLURM
slurmplugindir = $(libdir)/slurm
slurmplugin_LTLIBRARIES = spank_popmeter.la
spank_popmeter_la_SOURCES = \
	spank/plugin.c spank/plugin.h spank/choice.c spank/job.c spank/helper.c \
	spank/supervisor.c spank/accounting.c spank/meter.c spank/watcher.c spank/gpus.c \
	spank/collector.c \
	reporter/delivery/job/record.c reporter/delivery/job/usage.c \
	lib/model/choice.c lib/model/script.c \
	spank/suspension.c spank/tasks.c spank/tasks.h spank/cgroup.c lib/model/suspension.c \
	reporter/delivery/gather/control.c reporter/base/error.c reporter/base/install.c \
	reporter/base/child.c reporter/base/config.c reporter/base/settings.c
spank_popmeter_la_CPPFLAGS = $(BASE_CPPFLAGS) $(INIH_CFLAGS) $(SLURM_CFLAGS)
# Slurm's programs have no sanitizer runtime.
spank_popmeter_la_CFLAGS = $(BASE_CFLAGS)
spank_popmeter_la_LDFLAGS = -module $(MODULE_LDFLAGS)
spank_popmeter_la_LIBADD = $(RPATH_LDFLAGS) $(INIH_LIBS) -ldl -lpthread -lm
$(spank_popmeter_la_OBJECTS): gen/reporter/base/layout.h

command_PROGRAMS += popmeter-collect popmeter-describe
popmeter_collect_SOURCES = \
	spank/collect.c spank/handover.h spank/offer.c spank/accept.c \
	spank/cgroup.c spank/cgroup.h spank/node_record.c spank/node_record.h \
	spank/gpu_sampler.c spank/gpu_sampler.h
popmeter_collect_CPPFLAGS = $(AM_CPPFLAGS)
popmeter_describe_SOURCES = spank/describe.c spank/gres.c spank/gres.h
popmeter_describe_LDADD = libbase.a $(RPATH_LDFLAGS) $(JANSSON_LIBS) -lm $(SLURM_LIBS)
endif
