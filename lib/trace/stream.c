/* The file is written with pwrite, since a mapping of a full or shared disk can end in SIGBUS. It
 * is opened anew each time, so that the program may close or reuse any descriptor. */
#include "lib/trace/stream.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const int64_t DEFAULT_LIMIT = 64 << 20;
static const double FLUSH_EVERY_NS = 1e9;

_Thread_local struct pm_stream *pm_own_stream;

static struct {
    pthread_mutex_t lock;
    pthread_key_t exit_key;
    void (*on_thread_exit)(struct pm_stream *);
    struct pm_stream *all[PM_TRACE_THREADS];
    int count;
    char folder[2048];
    struct pm_trace_header header; /* what each stream's header starts as */
    int64_t started_ns;            /* CLOCK_MONOTONIC at header.first */
    _Atomic int64_t room;          /* bytes that this rank may still write */
    _Atomic uint32_t failure;      /* pm_trace_ending << 16 | errno, of the first one */
} streams = {.lock = PTHREAD_MUTEX_INITIALIZER};

void pm_streams_fail(enum pm_trace_ending ending, int error)
{
    uint32_t none = 0;
    int saved = errno;

    atomic_store(&pm_tracer.recording, false);
    if (!atomic_compare_exchange_strong(&streams.failure, &none, ending << 16 | error))
        return;
    /* All ranks tend to fail alike. The report names the others. */
    if (streams.header.rank == 0)
        pm_tracer.host->warn("the trace in %s ends here, and the job goes on: %s",
                             pm_tracer.host->page->run.trace,
                             ending == PM_ENDING_LIMIT     ? "it has reached POPMETER_TRACE_LIMIT"
                             : ending == PM_ENDING_THREADS ? "too many threads call MPI"
                                                           : strerror(error));
    errno = saved;
}

/* Writing past `ulimit -f` would raise SIGXFSZ. */
static bool may_reach(uint64_t size)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur)
        return true;
    errno = EFBIG;
    return false;
}

static int write_at(int fd, const void *data, size_t size, uint64_t offset)
{
    if (!may_reach(offset + size))
        return -1;
    for (size_t done = 0; done < size;) {
        ssize_t wrote = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (wrote == 0)
            errno = ENOSPC;
        if (wrote > 0)
            done += wrote;
        else if (errno != EINTR)
            return -1;
    }
    return 0;
}

/* Appends the first `size` bytes of the buffer, and brings the header up to date. */
static void write_out(struct pm_stream *s, size_t size, int flags)
{
    int fd = open(s->buffer->stream, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | flags, 0666);

    if (fd < 0 || write_at(fd, s->buffer->records, size, s->buffer->offset) < 0) {
        pm_streams_fail(PM_ENDING_ERROR, errno);
        streams.room = 0;
    }
    if (streams.failure) {
        s->header.ending = streams.failure >> 16;
        s->header.error = (int32_t)(streams.failure & 0xffff);
    }
    s->header.last.tick = pm_clock_read(pm_tracer.clock);
    s->header.last.ns = streams.header.first.ns + pm_clock_ns(CLOCK_MONOTONIC) - streams.started_ns;
    s->flush_due = s->header.last.tick + (uint64_t)(FLUSH_EVERY_NS / streams.header.ns_per_tick);
    if (fd < 0)
        return;
    if (write_at(fd, &s->header, sizeof s->header, 0) < 0)
        pm_streams_fail(PM_ENDING_ERROR, errno);
    if (close(fd) < 0 && errno != EINTR) /* where NFS reports a full disk */
        pm_streams_fail(PM_ENDING_ERROR, errno);
}

void pm_stream_flush(struct pm_stream *s)
{
    int saved = errno, cancellable;
    int64_t size = s->cursor - s->buffer->records, left = atomic_fetch_sub(&streams.room, size);

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
    if (size > left) {
        pm_streams_fail(PM_ENDING_LIMIT, 0);
        size = left > 0 ? left : 0;
    }
    write_out(s, size, 0);
    /* In this order, if the rank dies in between, the reporter does not append them twice. */
    pm_stream_commit(s, s->buffer->records);
    s->buffer->offset += size;
    pthread_setcancelstate(cancellable, NULL);
    errno = saved;
}

static struct pm_trace_buffer *map_buffer(const char *path)
{
    size_t size = sizeof(struct pm_trace_buffer);
    int fd = may_reach(size) ? open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    void *buffer = MAP_FAILED;

    if (fd >= 0 && posix_fallocate(fd, 0, (off_t)size) == 0)
        buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    if (fd >= 0)
        close(fd);
    /* Without the file, a kill costs the last second of the trace. */
    if (buffer == MAP_FAILED)
        buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return buffer == MAP_FAILED ? NULL : buffer;
}

static struct pm_stream *make_stream(int thread)
{
    struct pm_stream *s = calloc(1, sizeof *s);

    if (s) {
        snprintf(s->buffer_path, sizeof s->buffer_path, "%s/%d.%d" PM_TRACE_BUFFER_SUFFIX,
                 streams.header.run_dir, streams.header.rank, thread);
        s->buffer = map_buffer(s->buffer_path);
    }
    if (!s || !s->buffer) {
        free(s);
        pm_streams_fail(PM_ENDING_ERROR, ENOMEM);
        return NULL;
    }
    s->header = streams.header;
    s->header.thread = s->thread = thread;
    s->time = streams.header.first.tick;
    s->cursor = s->buffer->records;
    s->full = s->cursor + PM_TRACE_BUFFER_BYTES - PM_TRACE_RECORD_BYTES;
    snprintf(s->buffer->stream, sizeof s->buffer->stream, "%s/%d.%d", streams.folder,
             streams.header.rank, thread);
    s->buffer->offset = sizeof s->header;
    memcpy(s->buffer->magic, PM_TRACE_MAGIC, sizeof s->buffer->magic);
    write_out(s, 0, O_CREAT | O_TRUNC);
    return s;
}

static void release(void *stream)
{
    struct pm_stream *s = stream;

    pm_own_stream = NULL;
    if (!atomic_load(&pm_tracer.recording)) /* in the child of a fork, the lock may be held */
        return;
    pthread_mutex_lock(&streams.lock);
    streams.on_thread_exit(s);
    s->taken = s->thread == 0;
    s->frame = 0;
    s->lane = NULL;
    s->counter = NULL;
    memset(s->sites, 0, sizeof s->sites);
    pthread_mutex_unlock(&streams.lock);
}

struct pm_stream *pm_stream_adopt(void)
{
    int saved = errno, thread = 0;
    struct pm_stream *s = NULL;

    pthread_mutex_lock(&streams.lock);
    while (thread < streams.count && streams.all[thread]->taken)
        thread++;
    if (thread < streams.count)
        s = streams.all[thread];
    else if (thread == PM_TRACE_THREADS)
        pm_streams_fail(PM_ENDING_THREADS, 0);
    else if ((s = make_stream(thread)))
        streams.all[streams.count++] = s;
    if (s) {
        s->taken = true;
        pthread_setspecific(streams.exit_key, s);
    }
    pthread_mutex_unlock(&streams.lock);
    errno = saved;
    return pm_own_stream = s;
}

static int64_t read_limit(void)
{
    static const char units[] = "KMGT";
    const char *text = getenv("POPMETER_TRACE_LIMIT");
    char *end;

    if (!text || !*text)
        return DEFAULT_LIMIT;
    int64_t number = strtoll(text, &end, 10);
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    if (unit && end[1 + strspn(end + 1, "iBb \r\n")] == '\0' && number > 0 &&
        number <= INT64_MAX >> shift)
        return number << shift;
    if (streams.header.rank == 0)
        pm_tracer.host->warn("POPMETER_TRACE_LIMIT is not a size like 500M or 2G; using 64M");
    return DEFAULT_LIMIT;
}

/* Other ranks make the same folders at the same time. What fails shows when the stream is made. */
static void make_folders(char *path)
{
    if (mkdir(path, 0777) == 0 || errno != ENOENT)
        return;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    mkdir(path, 0777);
}

/* Programs that one shell starts in turn, without a launcher, share their folder. */
static void remove_earlier_threads(void)
{
    char path[sizeof streams.folder + 32];
    int thread = 0;

    do
        snprintf(path, sizeof path, "%s/%d.%d", streams.folder, streams.header.rank, ++thread);
    while (unlink(path) == 0);
}

int pm_streams_start(void (*on_thread_exit)(struct pm_stream *))
{
    const struct pm_page *page = pm_tracer.host->page;
    char link[64];

    streams.header = (struct pm_trace_header){
        .version = PM_TRACE_VERSION,
        .rank = page->rank,
        .ranks = page->run.world_size,
        .pid = page->pid,
        .clock = pm_tracer.clock,
        .launch = page->run.launch,
        .ns_per_tick = page->ns_per_tick,
    };
    memcpy(streams.header.magic, PM_TRACE_MAGIC, sizeof streams.header.magic);
    snprintf(streams.header.host, sizeof streams.header.host, "%s", page->host);
    snprintf(link, sizeof link, "/proc/self/fd/%d", pm_tracer.host->run_dir);
    if (readlink(link, streams.header.run_dir, sizeof streams.header.run_dir - 1) < 0)
        snprintf(streams.header.run_dir, sizeof streams.header.run_dir, "%s", link);
    snprintf(streams.folder, sizeof streams.folder, "%s/raw/%016" PRIx64, page->run.trace,
             streams.header.launch);
    make_folders(streams.folder);
    remove_earlier_threads();
    streams.on_thread_exit = on_thread_exit;
    streams.room = read_limit();

    streams.header.first.ns = pm_clock_ns(CLOCK_REALTIME);
    streams.started_ns = pm_clock_ns(CLOCK_MONOTONIC);
    streams.header.first.tick = pm_clock_read(pm_tracer.clock);
    int error = pthread_key_create(&streams.exit_key, release);
    if (error)
        pm_streams_fail(PM_ENDING_ERROR, error);
    else
        pm_stream_adopt();
    return streams.failure ? -1 : 0;
}

void pm_streams_stop(void (*write_last_record)(struct pm_stream *))
{
    atomic_store(&pm_tracer.recording, false);
    pthread_mutex_lock(&streams.lock);
    for (int i = 0; i < streams.count; i++) {
        struct pm_stream *s = streams.all[i];
        if (!streams.failure)
            write_last_record(s);
        s->header.ending = PM_ENDING_COMPLETE;
        pm_stream_flush(s);
        unlink(s->buffer_path);
    }
    pthread_mutex_unlock(&streams.lock);
}

void pm_streams_note_rounds(uint64_t rounds[PM_TRACE_ROUNDS][2])
{
    memcpy(streams.all[0]->header.rounds, rounds, sizeof streams.header.rounds);
    write_out(streams.all[0], 0, 0);
}
