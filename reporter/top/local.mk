noinst_LIBRARIES += libtop.a
libtop_a_SOURCES = \
	reporter/top/canvas.c reporter/top/canvas.h reporter/top/prometheus.c \
	reporter/top/remote.c reporter/top/remote.h reporter/top/running_job.c reporter/top/running_job.h \
	reporter/top/sampler.c reporter/top/sampler.h \
	reporter/top/screen.c reporter/top/screen.h reporter/top/slurm_job.c \
	reporter/top/slurm_job.h reporter/top/snapshot.c reporter/top/snapshot.h \
	reporter/top/source.c reporter/top/source.h reporter/top/view.c reporter/top/view.h \
	reporter/top/gpus.c reporter/top/gpus.h reporter/top/view_gpus.c reporter/top/view_ranks.c
