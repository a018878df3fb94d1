noinst_LIBRARIES += libbase.a
libbase_a_SOURCES = \
	reporter/base/child.c reporter/base/child.h reporter/base/config.c reporter/base/config.h \
	reporter/base/config_load.c \
	reporter/base/error.c reporter/base/error.h reporter/base/file.c reporter/base/file.h \
	reporter/base/install.c reporter/base/install.h reporter/base/json.c reporter/base/json.h \
	reporter/base/seconds.h reporter/base/secret.c reporter/base/secret.h \
	reporter/base/settings.c reporter/base/settings.h reporter/base/text.c \
	reporter/base/text.h reporter/base/url.c reporter/base/url.h \
	reporter/base/values.c reporter/base/values.h
dist_man_MANS += reporter/base/popmeter.conf.5

# Installed parts find each other by relative paths, so that the tree can be moved.
BUILT_SOURCES += gen/reporter/base/layout.h
reporter/base/config_load.$(OBJEXT): gen/reporter/base/layout.h
gen/reporter/base/layout.h: Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	way() { echo "#define $$1 \"$$(realpath -ms --relative-to="$$2" "$$3")\""; } && { \
	    way PM_BIN_TO_COMMANDS '$(bindir)' '$(commanddir)'; \
	    way PM_COMMANDS_TO_SYSCONF '$(commanddir)' '$(sysconfdir)'; \
	    way PM_COMMANDS_TO_BIN '$(commanddir)' '$(bindir)'; \
	    way PM_COMMANDS_TO_LIB '$(commanddir)' '$(libdir)'; \
	    way PM_PLUGIN_TO_SYSCONF '$(libdir)/slurm' '$(sysconfdir)'; \
	    way PM_PLUGIN_TO_COMMANDS '$(libdir)/slurm' '$(commanddir)'; \
	} >$@
