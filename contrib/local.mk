# Files that name installed paths are made from templates. Nothing is installed outside the prefix,
# and no popmeter.conf is: a site copies what it needs from $(pkgdatadir).
CONTRIB_TEMPLATES = \
	contrib/modulefiles/popmeter.in contrib/slurm/plugstack.conf.in \
	contrib/systemd/popmeter-send.service.in contrib/systemd/popmeter-portal.service.in
CONTRIB_FILLED = $(CONTRIB_TEMPLATES:%.in=gen/%)
BUILT_SOURCES += $(CONTRIB_FILLED)

modulefiledir = $(datadir)/modulefiles/popmeter

$(CONTRIB_FILLED): gen/%: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && way() { realpath -ms --relative-to="$$1" "$$2"; } && sed \
	    -e 's|[@]prefix@|$(prefix)|g; s|[@]bindir@|$(bindir)|g; s|[@]libdir@|$(libdir)|g' \
	    -e 's|[@]sysconfdir@|$(sysconfdir)|g' \
	    -e "s|[@]lib@|$$(way '$(prefix)' '$(libdir)')|g" \
	    -e "s|[@]bin@|$$(way '$(prefix)' '$(bindir)')|g" \
	    -e "s|[@]man@|$$(way '$(prefix)' '$(mandir)')|g" \
	    -e "s|[@]modules_to_prefix@|$$(way '$(modulefiledir)' '$(prefix)')|g" $< >$@

dist_man_MANS += contrib/popmeter.1
dist_pkgdata_DATA += contrib/slurm/popmeter.conf
dist_pkgdata_SCRIPTS = contrib/slurm/popmeter-mail
nodist_pkgdata_DATA += gen/contrib/slurm/plugstack.conf
unitexampledir = $(pkgdatadir)/systemd
dist_unitexample_DATA = \
	contrib/systemd/popmeter-send.timer contrib/systemd/run-popmeter.mount \
	contrib/systemd/popmeter.sysusers
nodist_unitexample_DATA = \
	gen/contrib/systemd/popmeter-send.service gen/contrib/systemd/popmeter-portal.service

INSTALL_HOOKS += install-modulefile
install-modulefile: gen/contrib/modulefiles/popmeter
	$(MKDIR_P) '$(DESTDIR)$(modulefiledir)'
	$(INSTALL_DATA) $< '$(DESTDIR)$(modulefiledir)/$(PACKAGE_VERSION)'

UNINSTALL_HOOKS += uninstall-modulefile
uninstall-modulefile:
	rm -f '$(DESTDIR)$(modulefiledir)/$(PACKAGE_VERSION)'

EXTRA_DIST += $(CONTRIB_TEMPLATES) contrib/demo-cluster contrib/debian contrib/rpm contrib/spack
