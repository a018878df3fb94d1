noinst_LIBRARIES += libdelivery.a
libdelivery_a_SOURCES = \
	reporter/delivery/comparison.c reporter/delivery/comparison.h reporter/delivery/fetch.h \
	reporter/delivery/formats.c reporter/delivery/formats.h reporter/delivery/gather/address.c \
	reporter/delivery/gather/address.h reporter/delivery/gather/clients.c \
	reporter/delivery/gather/clients.h reporter/delivery/gather/control.c \
	reporter/delivery/gather/control.h reporter/delivery/gather/gatherer.c \
	reporter/delivery/gather/gatherer.h reporter/delivery/gather/message.c \
	reporter/delivery/gather/message.h reporter/delivery/gather/publish.c \
	reporter/delivery/gather/publish.h reporter/delivery/node/deliver.c \
	reporter/delivery/gather/tally.c reporter/delivery/gather/tally.h \
	reporter/delivery/job/facts.c reporter/delivery/job/facts.h \
	reporter/delivery/job/gpu_rows.c reporter/delivery/job/gpu_rows.h \
	reporter/delivery/node/command_gpus.c reporter/delivery/node/command_gpus.h \
	reporter/delivery/job/record.c reporter/delivery/job/record.h \
	reporter/delivery/job/usage.c reporter/delivery/job/usage.h \
	reporter/delivery/node/deliver.h reporter/delivery/node/exchange.c \
	reporter/delivery/node/exchange.h reporter/delivery/node/finish.c \
	reporter/delivery/node/finish.h reporter/delivery/node/launch.c \
	reporter/delivery/node/launch.h reporter/delivery/node/live.c reporter/delivery/node/live.h \
	reporter/delivery/node/pages.c \
	reporter/delivery/node/pages.h reporter/delivery/node/supervise.c \
	reporter/delivery/node/supervise.h reporter/delivery/sources.c reporter/delivery/sources.h \
	reporter/delivery/spool/account.c reporter/delivery/spool/account.h \
	reporter/delivery/spool/backoff.c reporter/delivery/spool/backoff.h \
	reporter/delivery/spool/credential.c reporter/delivery/spool/credential.h \
	reporter/delivery/spool/endpoint.c reporter/delivery/spool/endpoint.h \
	reporter/delivery/spool/http.h reporter/delivery/spool/send.c \
	reporter/delivery/spool/send.h reporter/delivery/spool/spool.c \
	reporter/delivery/spool/spool.h reporter/delivery/spool/status.c \
	reporter/delivery/spool/status.h
if HAVE_CURL
libdelivery_a_SOURCES += reporter/delivery/fetch.c reporter/delivery/spool/http.c
endif
