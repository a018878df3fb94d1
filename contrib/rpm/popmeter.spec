# rpmbuild -bb popmeter.spec, with the tarball of `make dist` in SOURCES. On RHEL and its kin, inih
# comes from EPEL. The monitor links no MPI library, so the packages require none.
%bcond_without slurm
# The compiler wrappers, which --define can change.
%{!?mpicc_mpich:%global mpicc_mpich %{_libdir}/mpich/bin/mpicc}
%{!?mpicc_openmpi:%global mpicc_openmpi %{_libdir}/openmpi/bin/mpicc}
# The preload's table of jumps is partly assembly.
%global _lto_cflags %{nil}
# The main package would keep the links of the programs that it excludes.
%global _build_id_links none
%global __provides_exclude_from ^%{_libdir}/(popmeter|slurm)/

Name:           popmeter
Version:        0.1.0
Release:        1%{?dist}
Summary:        Always-on efficiency monitor for MPI jobs
License:        LicenseRef-popmeter
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc gcc-gfortran make python3 pkgconfig systemd-rpm-macros
BuildRequires:  jansson-devel inih-devel elfutils-devel hwloc-devel libcurl-devel
BuildRequires:  sqlite-devel libmicrohttpd-devel munge-devel mpich-devel openmpi-devel
%if %{with slurm}
BuildRequires:  slurm-devel
%endif
%{?sysusers_requires_compat}

%description
popmeter tells the owner of an MPI job how much of the allocation did useful
work, where the rest went and what to try next. It needs no rebuild of the
program, and works with the MPIs of MPICH's and Open MPI's families.

%if %{with slurm}
%package slurm
Summary:        Slurm plugin of popmeter
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description slurm
The plugin switches popmeter on for jobs, and delivers their reports to a
portal. Rebuild it for each major release of Slurm.
%endif

%package portal
Summary:        Web portal of popmeter
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description portal
The portal stores the reports of a site, shows users their own jobs, and shows
staff where the machine's hours are lost.

%prep
%autosetup

%build
%configure %{?with_slurm:--with-slurm}%{!?with_slurm:--without-slurm} \
    --with-mpich=%{mpicc_mpich} --with-openmpi=%{mpicc_openmpi}
%make_build

%install
%make_install
find %{buildroot} -name '*.la' -delete
cd %{buildroot}%{_datadir}/popmeter
install -Dm644 popmeter.conf %{buildroot}%{_sysconfdir}/popmeter.conf
install -Dm644 systemd/popmeter.sysusers %{buildroot}%{_sysusersdir}/popmeter.conf
install -Dm644 -t %{buildroot}%{_unitdir} systemd/popmeter-portal.service
%if %{with slurm}
install -Dm644 plugstack.conf %{buildroot}%{_sysconfdir}/slurm/plugstack.conf.d/popmeter.conf
install -Dm644 -t %{buildroot}%{_unitdir} systemd/popmeter-send.* systemd/run-popmeter.mount
%endif
rm -r systemd

%post
systemd-sysusers %{_sysusersdir}/popmeter.conf || :

%post portal
%systemd_post popmeter-portal.service

%preun portal
%systemd_preun popmeter-portal.service

%postun portal
%systemd_postun_with_restart popmeter-portal.service

%files
%config(noreplace) %{_sysconfdir}/popmeter.conf
%{_sysusersdir}/popmeter.conf
%{_bindir}/popmeter
%{_includedir}/popmeter*
%{_libdir}/libpopmeter*
%{_libdir}/popmeter/
%{_libdir}/cmake/popmeter/
%{_libdir}/pkgconfig/popmeter*.pc
%{_datadir}/popmeter/
%{_datadir}/modulefiles/popmeter/
%{_docdir}/popmeter/
%{_mandir}/man[135]/*
%exclude %{_libdir}/popmeter/popmeter-portal
%exclude %{_mandir}/man1/popmeter-portal.1*
%if %{with slurm}
%exclude %{_libdir}/popmeter/popmeter-collect
%exclude %{_libdir}/popmeter/popmeter-describe
%exclude %{_libdir}/popmeter/popmeter-doctor-site
%endif

%files portal
%{_libdir}/popmeter/popmeter-portal
%{_mandir}/man1/popmeter-portal.1*
%{_unitdir}/popmeter-portal.service

%if %{with slurm}
%post slurm
%systemd_post popmeter-send.timer run-popmeter.mount

%preun slurm
%systemd_preun popmeter-send.timer run-popmeter.mount

%files slurm
%config(noreplace) %{_sysconfdir}/slurm/plugstack.conf.d/popmeter.conf
%{_libdir}/slurm/spank_popmeter.so
%{_libdir}/popmeter/popmeter-collect
%{_libdir}/popmeter/popmeter-describe
%{_libdir}/popmeter/popmeter-doctor-site
%{_mandir}/man8/spank_popmeter.8*
%{_unitdir}/popmeter-send.*
%{_unitdir}/run-popmeter.mount
%endif
