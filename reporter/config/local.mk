CONFIG_READER = \
	reporter/config/config.c reporter/config/config.h \
	reporter/config/settings.c reporter/config/settings.h
libreporter_a_SOURCES += $(CONFIG_READER) reporter/config/load.c
dist_man_MANS += reporter/config/popmeter.conf.5

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/config_test
tests_unit_config_test_LDADD = $(REPORTER_LIBS) $(CMOCKA_LIBS)
endif

# Installed parts find each other by relative paths, so that the tree can be moved.
BUILT_SOURCES += gen/reporter/config/layout.h
reporter/config/load.$(OBJEXT): gen/reporter/config/layout.h
gen/reporter/config/layout.h: Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	way() { echo "#define $$1 \"$$(realpath -ms --relative-to="$$2" "$$3")\""; } && { \
	    way PM_COMMANDS_TO_SYSCONF '$(commanddir)' '$(sysconfdir)'; \
	    way PM_COMMANDS_TO_LIB '$(commanddir)' '$(libdir)'; \
	    way PM_PLUGIN_TO_SYSCONF '$(libdir)/slurm' '$(sysconfdir)'; \
	    way PM_PLUGIN_TO_COMMANDS '$(libdir)/slurm' '$(commanddir)'; \
	} >$@
