bin_PROGRAMS += popmeter
popmeter_SOURCES = reporter/commands/popmeter.c

command_PROGRAMS += \
	popmeter-compare popmeter-doctor popmeter-doctor-library popmeter-finish popmeter-gather \
	popmeter-gpus popmeter-job popmeter-report popmeter-run popmeter-top popmeter-trace
popmeter_compare_SOURCES = reporter/commands/compare.c
popmeter_doctor_SOURCES = reporter/commands/doctor.c
popmeter_doctor_library_SOURCES = reporter/commands/doctor_library.c
popmeter_finish_SOURCES = reporter/commands/finish.c
popmeter_gather_SOURCES = reporter/commands/gather.c
popmeter_gpus_SOURCES = reporter/commands/gpus.c
popmeter_job_SOURCES = reporter/commands/job.c
popmeter_report_SOURCES = reporter/commands/report.c
popmeter_top_SOURCES = reporter/commands/top.c
popmeter_trace_SOURCES = reporter/commands/trace.c
popmeter_run_SOURCES = reporter/commands/run.c

if HAVE_CURL
command_PROGRAMS += popmeter-fetch popmeter-send
popmeter_fetch_SOURCES = reporter/commands/fetch.c
popmeter_send_SOURCES = reporter/commands/send.c
endif

if HAVE_PORTAL
command_PROGRAMS += popmeter-portal
popmeter_portal_SOURCES = reporter/commands/portal.c
popmeter_portal_LDADD = libportal.a $(LDADD) $(PORTAL_LIBS) -lpthread
endif

if HAVE_SLURM
command_PROGRAMS += popmeter-doctor-site
popmeter_doctor_site_SOURCES = reporter/commands/doctor_site.c
endif
