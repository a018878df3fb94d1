# Part of the preload, so libc is all that it may use.
PRELOAD_OPENMP_SOURCES = \
	lib/openmp/entries.S lib/openmp/entries.h \
	lib/openmp/gomp.c \
	lib/openmp/ompt.c \
	lib/openmp/runtime.c lib/openmp/runtime.h \
	lib/openmp/team.c lib/openmp/team.h
