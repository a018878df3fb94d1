noinst_LIBRARIES += libstacks.a
libstacks_a_SOURCES = \
	reporter/profile/attach.c reporter/profile/functions.c reporter/profile/imbalance.c \
	reporter/profile/index.c reporter/profile/index.h reporter/profile/names.c \
	reporter/profile/names.h reporter/profile/parts.c reporter/profile/parts.h \
	reporter/profile/profile.h reporter/profile/stacks.c reporter/profile/stacks.h
