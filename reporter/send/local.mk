if HAVE_CURL
noinst_LIBRARIES += libhttp.a
libhttp_a_SOURCES = reporter/send/http.c reporter/send/http.h
libhttp_a_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS)
endif
