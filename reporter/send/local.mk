if HAVE_CURL
noinst_LIBRARIES += libhttp.a libsend.a
libhttp_a_SOURCES = reporter/send/http.c reporter/send/http.h
libhttp_a_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS)
libsend_a_SOURCES = \
	reporter/send/account.c reporter/send/account.h \
	reporter/send/backoff.c reporter/send/backoff.h \
	reporter/send/drain.c reporter/send/drain.h \
	reporter/send/endpoint.c reporter/send/endpoint.h \
	reporter/send/spool.c reporter/send/spool.h \
	reporter/send/status.c reporter/send/status.h

command_PROGRAMS += popmeter-send
popmeter_send_SOURCES = reporter/send/main.c
popmeter_send_LDADD = libsend.a libhttp.a $(REPORTER_LIBS) $(CURL_LIBS)
endif

if HAVE_SLURM
command_PROGRAMS += popmeter-collect
popmeter_collect_SOURCES = \
	reporter/send/collect.c reporter/send/handover.h reporter/send/offer.c reporter/send/accept.c \
	spank/record.c
popmeter_collect_LDADD = libsend.a $(REPORTER_LIBS)

command_PROGRAMS += popmeter-doctor-site
popmeter_doctor_site_SOURCES = \
	reporter/send/doctor.c reporter/send/doctor.h reporter/send/doctor_slurm.c
popmeter_doctor_site_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CFLAGS)
popmeter_doctor_site_LDADD = libsend.a libhttp.a $(REPORTER_LIBS) $(CURL_LIBS)
endif
