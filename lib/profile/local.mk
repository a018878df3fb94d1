noinst_LTLIBRARIES += libprofile.la
libprofile_la_SOURCES = \
	lib/profile/format.h \
	lib/profile/gather.c lib/profile/gather.h \
	lib/profile/tree.c lib/profile/tree.h

pkglib_LTLIBRARIES += layer-profile.la
layer_profile_la_SOURCES = \
	lib/profile/asleep.c lib/profile/asleep.h \
	lib/profile/layer.c \
	lib/profile/ring.c lib/profile/ring.h \
	lib/profile/sampler.c lib/profile/sampler.h \
	lib/profile/unwind.c lib/profile/unwind.h
layer_profile_la_LIBADD = libprofile.la libstack.la libmodel.la libnewer.la
layer_profile_la_LDFLAGS = -module $(MODULE_LDFLAGS) $(GLIBC_STUBS)
