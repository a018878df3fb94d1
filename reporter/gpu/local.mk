noinst_LIBRARIES += libgpu.a
libgpu_a_SOURCES = \
	reporter/gpu/amd.c reporter/gpu/choose.c reporter/gpu/choose.h reporter/gpu/device.h \
	reporter/gpu/nvml.c reporter/gpu/owner.c reporter/gpu/owner.h reporter/gpu/usage.c \
	reporter/gpu/usage.h reporter/gpu/watch.c reporter/gpu/watch.h
