/* The OTF2 archive. libotf2 holds megabytes and a descriptor for each open location, so the events
 * are sorted by row and written one location at a time. */
#include "reporter/trace/otf2.h"

#include "config.h"
#include "reporter/trace/event.h"
#include "reporter/trace/sorter.h"

struct writer {
    const struct pm_archive *archive;
    struct pm_sorter *sorter;
    OTF2_Archive *otf2;
    OTF2_EvtWriter *events;
    int row; /* that `events` is for */
    uint64_t *counts;
    OTF2_ErrorCode failure; /* the first */
};

static const OTF2_CollectiveOp operations[PM_OPERATIONS] = {
    [PM_OP_BARRIER] = OTF2_COLLECTIVE_OP_BARRIER,
    [PM_OP_BCAST] = OTF2_COLLECTIVE_OP_BCAST,
    [PM_OP_GATHER] = OTF2_COLLECTIVE_OP_GATHER,
    [PM_OP_GATHERV] = OTF2_COLLECTIVE_OP_GATHERV,
    [PM_OP_SCATTER] = OTF2_COLLECTIVE_OP_SCATTER,
    [PM_OP_SCATTERV] = OTF2_COLLECTIVE_OP_SCATTERV,
    [PM_OP_ALLGATHER] = OTF2_COLLECTIVE_OP_ALLGATHER,
    [PM_OP_ALLGATHERV] = OTF2_COLLECTIVE_OP_ALLGATHERV,
    [PM_OP_ALLTOALL] = OTF2_COLLECTIVE_OP_ALLTOALL,
    [PM_OP_ALLTOALLV] = OTF2_COLLECTIVE_OP_ALLTOALLV,
    [PM_OP_ALLTOALLW] = OTF2_COLLECTIVE_OP_ALLTOALLW,
    [PM_OP_ALLREDUCE] = OTF2_COLLECTIVE_OP_ALLREDUCE,
    [PM_OP_REDUCE] = OTF2_COLLECTIVE_OP_REDUCE,
    [PM_OP_REDUCE_SCATTER] = OTF2_COLLECTIVE_OP_REDUCE_SCATTER,
    [PM_OP_REDUCE_SCATTER_BLOCK] = OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK,
    [PM_OP_SCAN] = OTF2_COLLECTIVE_OP_SCAN,
    [PM_OP_EXSCAN] = OTF2_COLLECTIVE_OP_EXSCAN,
    [PM_OP_CREATE] = OTF2_COLLECTIVE_OP_CREATE_HANDLE,
};

static OTF2_ErrorCode note_failure(void *writer, const char *file, uint64_t line,
                                   const char *function, OTF2_ErrorCode code, const char *format,
                                   va_list arguments)
{
    struct writer *w = writer;

    (void)file, (void)line, (void)function, (void)format, (void)arguments;
    if (code > OTF2_SUCCESS && w->failure == OTF2_SUCCESS)
        w->failure = code;
    return code;
}

static OTF2_FlushType always_flush(void *data, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool final)
{
    (void)data, (void)type, (void)location, (void)caller, (void) final;
    return OTF2_FLUSH;
}

/* Refusing a buffer its second chunk makes libotf2 write the first one out. */
static void *one_chunk(void *data, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                       uint64_t size)
{
    (void)data, (void)type, (void)location;
    return *chunk ? NULL : (*chunk = pm_must(malloc(size)));
}

static void free_chunk(void *data, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                       bool final)
{
    (void)data, (void)type, (void)location, (void) final;
    free(*chunk);
    *chunk = NULL;
}

static void *open_writer(const struct pm_archive *archive)
{
    struct writer *w = PM_NEW(struct writer, 1);

    w->archive = archive;
    w->sorter = pm_sorter_create(sizeof(struct pm_event));
    w->counts = PM_NEW(uint64_t, archive->rows.count);
    w->row = -1;
    return w;
}

static void write_event(void *writer, const struct pm_event *event)
{
    struct writer *w = writer;
    bool collective = event->type == PM_EVENT_JOIN || event->type == PM_EVENT_JOINED;

    /* OTF2 has no operation for these; their calls still show. */
    if (!collective || (event->operation != PM_OP_NEIGHBORS && event->operation != PM_OP_JOINT))
        pm_sorter_add(w->sorter, event->row, event);
}

/* Readers expect both files of each location, even if they are empty. */
static void move_to(struct writer *w, int row)
{
    while (w->row < row && w->failure == OTF2_SUCCESS) {
        if (w->events) {
            OTF2_EvtWriter_GetNumberOfEvents(w->events, &w->counts[w->row]);
            OTF2_Archive_CloseEvtWriter(w->otf2, w->events);
            OTF2_Archive_CloseDefWriter(
                w->otf2, OTF2_Archive_GetDefWriter(w->otf2, pm_otf2_location(w->archive, w->row)));
        }
        w->row++;
        w->events = w->row < (int)w->archive->rows.count
                        ? OTF2_Archive_GetEvtWriter(w->otf2, pm_otf2_location(w->archive, w->row))
                        : NULL;
    }
}

static void put_collective(OTF2_EvtWriter *out, const struct pm_event *e)
{
    uint32_t root = e->peer < 0 ? OTF2_COLLECTIVE_ROOT_NONE : (uint32_t)e->peer;
    OTF2_CollectiveOp operation = operations[e->operation];

    if (e->type == PM_EVENT_JOIN && e->request)
        OTF2_EvtWriter_NonBlockingCollectiveRequest(out, NULL, e->time, e->request);
    else if (e->type == PM_EVENT_JOIN)
        OTF2_EvtWriter_MpiCollectiveBegin(out, NULL, e->time);
    else if (e->request)
        OTF2_EvtWriter_NonBlockingCollectiveComplete(out, NULL, e->time, operation, e->comm, root,
                                                     e->bytes, 0, e->request);
    else
        OTF2_EvtWriter_MpiCollectiveEnd(out, NULL, e->time, operation, e->comm, root, e->bytes, 0);
}

static void put_event(void *writer, const void *record)
{
    struct writer *w = writer;
    const struct pm_event *e = record;

    move_to(w, e->row);
    if (w->failure != OTF2_SUCCESS)
        return;
    OTF2_EvtWriter *out = w->events;
    switch (e->type) {
    case PM_EVENT_START: /* with name 0, which is "Global" */
    case PM_EVENT_ENTER:
        OTF2_EvtWriter_Enter(out, NULL, e->time, e->name);
        break;
    case PM_EVENT_END:
    case PM_EVENT_LEAVE:
        OTF2_EvtWriter_Leave(out, NULL, e->time, e->name);
        if (e->cut)
            OTF2_EvtWriter_MeasurementOnOff(out, NULL, e->time, OTF2_MEASUREMENT_OFF);
        break;
    case PM_EVENT_SEND:
        if (e->request)
            OTF2_EvtWriter_MpiIsend(out, NULL, e->time, e->peer, e->comm, e->tag, e->bytes,
                                    e->request);
        else
            OTF2_EvtWriter_MpiSend(out, NULL, e->time, e->peer, e->comm, e->tag, e->bytes);
        break;
    case PM_EVENT_RECEIVE:
        if (e->request)
            OTF2_EvtWriter_MpiIrecv(out, NULL, e->time, e->peer, e->comm, e->tag, e->bytes,
                                    e->request);
        else
            OTF2_EvtWriter_MpiRecv(out, NULL, e->time, e->peer, e->comm, e->tag, e->bytes);
        break;
    case PM_EVENT_SENT:
        OTF2_EvtWriter_MpiIsendComplete(out, NULL, e->time, e->request);
        break;
    case PM_EVENT_POST:
        OTF2_EvtWriter_MpiIrecvRequest(out, NULL, e->time, e->request);
        break;
    case PM_EVENT_CANCELLED:
        OTF2_EvtWriter_MpiRequestCancelled(out, NULL, e->time, e->request);
        break;
    default:
        put_collective(out, e);
    }
}

static void open_archive(struct writer *w)
{
    static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = always_flush};
    static const OTF2_MemoryCallbacks memory = {one_chunk, free_chunk};
    /* A group of all ranks must fit into one chunk. */
    uint64_t chunk = OTF2_CHUNK_SIZE_MIN * (1 + (uint64_t)w->archive->ranks / 20000);
    struct pm_error reason;

    OTF2_Error_RegisterCallback(note_failure, w);
    w->otf2 = OTF2_Archive_Open(".", "trace", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                chunk < OTF2_CHUNK_SIZE_MAX ? chunk : OTF2_CHUNK_SIZE_MAX,
                                OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    pm_must(w->otf2);
    OTF2_Archive_SetFlushCallbacks(w->otf2, &flushing, NULL);
    OTF2_Archive_SetMemoryCallbacks(w->otf2, &memory, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(w->otf2);
    OTF2_Archive_SetCreator(w->otf2, PACKAGE_STRING);
    if (pm_archive_is_truncated(w->archive, &reason)) {
        OTF2_Archive_SetDescription(w->otf2, reason.text);
        OTF2_Archive_SetBoolProperty(w->otf2, "POPMETER::TRUNCATED", true, true);
    }
    OTF2_Archive_OpenEvtFiles(w->otf2);
    OTF2_Archive_OpenDefFiles(w->otf2);
}

static int close_writer(void *writer, struct pm_error *error)
{
    struct writer *w = writer;
    int status = 0;

    open_archive(w);
    if (pm_sorter_drain(w->sorter, "writing OTF2", put_event, w) < 0)
        status = pm_fail(error, "cannot sort the events of trace.otf2: %m");
    move_to(w, (int)w->archive->rows.count);
    if (w->failure == OTF2_SUCCESS) {
        OTF2_Archive_CloseEvtFiles(w->otf2);
        OTF2_Archive_CloseDefFiles(w->otf2);
        pm_otf2_define(w->otf2, w->archive, w->counts);
    }
    /* libotf2 cannot close an archive safely once a write has failed. */
    if (w->failure == OTF2_SUCCESS)
        OTF2_Archive_Close(w->otf2);
    if (w->failure != OTF2_SUCCESS)
        status =
            pm_fail(error, "cannot write trace.otf2: %s", OTF2_Error_GetDescription(w->failure));
    OTF2_Error_RegisterCallback(NULL, NULL);
    free(w->counts);
    free(w);
    return status;
}

static uint64_t disk_bytes(const struct pm_archive *archive)
{
    enum { RECORD_BYTES = 20 };

    return pm_sorter_disk_bytes(sizeof(struct pm_event), archive->records) +
           RECORD_BYTES * archive->records;
}

const struct pm_format pm_otf2_format = {"otf2",      {"trace.otf2", "trace.def", "trace"},
                                         disk_bytes,  open_writer,
                                         write_event, close_writer};
