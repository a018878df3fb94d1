#include "reporter/trace/extrae.h"

#include <fnmatch.h>

/* clang-format off */
static const char *const calls_by_value[] = {
    [1] = "Send", [2] = "Recv", [3] = "Isend", [4] = "Irecv", [5] = "Wait", [6] = "Waitall",
    [7] = "Bcast", [8] = "Barrier", [9] = "Reduce", [10] = "Allreduce", [11] = "Alltoall",
    [12] = "Alltoallv", [13] = "Gather", [14] = "Gatherv", [15] = "Scatter", [16] = "Scatterv",
    [17] = "Allgather", [18] = "Allgatherv", [21] = "Comm_create", [22] = "Comm_dup",
    [23] = "Comm_split", [25] = "Comm_free", [30] = "Scan", [33] = "Bsend", [34] = "Ssend",
    [35] = "Rsend", [36] = "Ibsend", [37] = "Issend", [38] = "Irsend", [39] = "Test",
    [40] = "Cancel", [41] = "Sendrecv", [42] = "Sendrecv_replace", [43] = "Cart_create",
    [49] = "Cart_sub", [54] = "Graph_create", [59] = "Waitany", [60] = "Waitsome", [61] = "Probe",
    [62] = "Iprobe", [63] = "Win_create", [64] = "Win_free", [65] = "Put", [66] = "Get",
    [67] = "Accumulate", [68] = "Win_fence", [69] = "Win_start", [70] = "Win_complete",
    [71] = "Win_post", [72] = "Win_wait", [73] = "Win_test", [74] = "Win_lock",
    [75] = "Win_unlock", [80] = "Reduce_scatter", [96] = "Intercomm_create",
    [97] = "Intercomm_merge", [100] = "Abort", [112] = "Bsend_init", [114] = "Buffer_detach",
    [115] = "Request_free", [116] = "Recv_init", [117] = "Send_init", [121] = "Rsend_init",
    [122] = "Ssend_init", [123] = "Start", [124] = "Startall", [125] = "Testall",
    [126] = "Testany", [128] = "Testsome", [141] = "File_open", [142] = "File_close",
    [143] = "File_read", [144] = "File_read_all", [145] = "File_write", [146] = "File_write_all",
    [147] = "File_read_at", [148] = "File_read_at_all", [149] = "File_write_at",
    [150] = "File_write_at_all", [151] = "Comm_spawn", [152] = "Comm_spawn_multiple",
    [153] = "Request_get_status", [154] = "Ireduce", [155] = "Iallreduce", [156] = "Ibarrier",
    [157] = "Ibcast", [158] = "Ialltoall", [159] = "Ialltoallv", [160] = "Iallgather",
    [161] = "Iallgatherv", [162] = "Igather", [163] = "Igatherv", [164] = "Iscatter",
    [165] = "Iscatterv", [166] = "Ireduce_scatter", [167] = "Iscan",
    [168] = "Reduce_scatter_block", [169] = "Ireduce_scatter_block", [170] = "Alltoallw",
    [171] = "Ialltoallw", [172] = "Get_accumulate", [173] = "Dist_graph_create",
    [174] = "Neighbor_allgather", [175] = "Ineighbor_allgather", [176] = "Neighbor_allgatherv",
    [177] = "Ineighbor_allgatherv", [178] = "Neighbor_alltoall", [179] = "Ineighbor_alltoall",
    [180] = "Neighbor_alltoallv", [181] = "Ineighbor_alltoallv", [182] = "Neighbor_alltoallw",
    [183] = "Ineighbor_alltoallw", [184] = "Fetch_and_op", [185] = "Compare_and_swap",
    [186] = "Win_flush", [187] = "Win_flush_all", [188] = "Win_flush_local",
    [189] = "Win_flush_local_all", [190] = "Mprobe", [191] = "Improbe", [192] = "Mrecv",
    [193] = "Imrecv", [194] = "Comm_split_type", [195] = "File_write_all_begin",
    [196] = "File_write_all_end", [197] = "File_read_all_begin", [198] = "File_read_all_end",
    [199] = "File_write_at_all_begin", [200] = "File_write_at_all_end",
    [201] = "File_read_at_all_begin", [202] = "File_read_at_all_end", [203] = "File_read_ordered",
    [204] = "File_read_ordered_begin", [205] = "File_read_ordered_end",
    [206] = "File_read_shared", [207] = "File_write_ordered", [208] = "File_write_ordered_begin",
    [209] = "File_write_ordered_end", [210] = "File_write_shared", [211] = "Comm_dup_with_info",
    [212] = "Dist_graph_create_adjacent", [213] = "Comm_create_group", [214] = "Exscan",
    [215] = "Iexscan",
};
/* clang-format on */

enum { VALUES = sizeof calls_by_value / sizeof *calls_by_value, OWN_VALUES = 1000 };

const struct pm_paraver_state pm_paraver_states[PM_STATES] = {
    {"Idle", 117, 195, 255},
    {"Running", 0, 0, 255},
    {"Not created", 255, 255, 255},
    {"Waiting a message", 255, 0, 0},
    {"Blocking Send", 255, 0, 174},
    {"Synchronization", 179, 0, 0},
    {"Test/Probe", 0, 255, 0},
    {"Scheduling and Fork/Join", 255, 255, 0},
    {"Wait/WaitAll", 235, 0, 0},
    {"Blocked", 0, 162, 0},
    {"Immediate Send", 255, 0, 255},
    {"Immediate Receive", 100, 100, 177},
    {"I/O", 172, 174, 41},
    {"Group Communication", 255, 144, 26},
    {"Tracing Disabled", 2, 255, 177},
    {"Others", 192, 224, 0},
    {"Send Receive", 66, 66, 66},
    {"Memory transfer", 255, 0, 96},
};

/* The first row that fits a call gives its event type and state. */
static const struct {
    int kind; /* or -1 for any */
    const char *pattern;
    int type, state;
} classes[] = {
    {-1, "Start?(all)", PM_PRV_OTHER, PM_STATE_OTHERS},
    {-1, "Request_*", PM_PRV_OTHER, PM_STATE_OTHERS},
    {-1, "Test*", PM_PRV_OTHER, PM_STATE_WAIT},
    {-1, "Wait*", PM_PRV_POINT_TO_POINT, PM_STATE_WAIT},
    {-1, "Cancel", PM_PRV_POINT_TO_POINT, PM_STATE_OTHERS},
    {-1, "*[Pp]robe", PM_PRV_POINT_TO_POINT, PM_STATE_PROBE},
    {-1, "Sendrecv*", PM_PRV_POINT_TO_POINT, PM_STATE_SEND_RECEIVE},
    {-1, "Win_@(wait|test)", PM_PRV_ONE_SIDED, PM_STATE_WAIT},
    {-1, "Win_fence", PM_PRV_ONE_SIDED, PM_STATE_MEMORY_TRANSFER},
    {-1, "Win_*", PM_PRV_ONE_SIDED, PM_STATE_OTHERS},
    {PM_KIND_SEND, "@(I*|*_init|P*)", PM_PRV_POINT_TO_POINT, PM_STATE_IMMEDIATE_SEND},
    {PM_KIND_SEND, "*", PM_PRV_POINT_TO_POINT, PM_STATE_BLOCKING_SEND},
    {PM_KIND_RECEIVE, "@(I*|*_init)", PM_PRV_POINT_TO_POINT, PM_STATE_IMMEDIATE_RECEIVE},
    {PM_KIND_RECEIVE, "*", PM_PRV_POINT_TO_POINT, PM_STATE_WAITING_MESSAGE},
    {PM_KIND_COLLECTIVE, "*", PM_PRV_COLLECTIVE, PM_STATE_GROUP_COMMUNICATION},
    {PM_KIND_ONE_SIDED, "*", PM_PRV_ONE_SIDED, PM_STATE_MEMORY_TRANSFER},
    {PM_KIND_IO, "*", PM_PRV_IO, PM_STATE_IO},
    {-1, "*", PM_PRV_OTHER, PM_STATE_OTHERS},
};

struct pm_paraver_code pm_paraver_code(const struct pm_name *name, int index)
{
    struct pm_paraver_code code = {PM_PRV_USER_FUNCTION, index, PM_STATE_RUNNING};
    const char *prefix_end = strchr(name->text, '_');
    char stem[PM_TRACE_TEXT];

    if (name->region)
        return code;
    /* A large-count form is the same call to a viewer. */
    snprintf(stem, sizeof stem, "%s", prefix_end ? prefix_end + 1 : "");
    if (fnmatch("*_c", stem, 0) == 0)
        stem[strlen(stem) - 2] = '\0';
    code.value = OWN_VALUES + index;
    for (int value = 0; value < VALUES; value++)
        if (calls_by_value[value] && strcmp(calls_by_value[value], stem) == 0)
            code.value = value;
    size_t i = 0;
    while ((classes[i].kind >= 0 && classes[i].kind != (int)name->kind) ||
           fnmatch(classes[i].pattern, stem, FNM_EXTMATCH) != 0)
        i++;
    code.type = classes[i].type;
    code.state = classes[i].state;
    return code;
}
