noinst_LIBRARIES += libdoctor.a
libdoctor_a_SOURCES = \
	reporter/doctor/check.h reporter/doctor/finding.c reporter/doctor/library.c \
	reporter/doctor/program.c reporter/doctor/setup.c
if HAVE_SLURM
libdoctor_a_SOURCES += reporter/doctor/site.c reporter/doctor/site_slurm.c
endif
