/* nodes COUNT PADDING PATH: plays the nodes of a large run under `popmeter run`.
 *
 * Each has its own connection and the real summary of synthetic pages, followed by PADDING bytes in
 * place of profiles. All send at once. The report goes to PATH. It prints the seconds from the
 * first connection to the last answer, and how many nodes were told that the whole is handed over.
 */
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/model/pack.h"
#include "reporter/analysis/analysis.h"
#include "reporter/delivery/gather/message.h"
#include "reporter/report/render.h"
#include "reporter/report/report.h"
#include "tests/unit/synthetic.h"

enum { RANKS = 8, CHUNK = 65536, TIMEOUT_S = 120 };

struct node {
    int fd;
    char *bytes;
    size_t size, sent;
};

static struct pm_summary summary;
static double deadline;

static void require(bool holds, const char *what)
{
    if (!holds) {
        perror(what);
        _exit(1);
    }
}

static void prepare(struct node *node, int index, int count, size_t padding)
{
    static struct pm_page storage[RANKS];
    const struct pm_page *pages[RANKS];
    size_t size;

    for (int i = 0; i < RANKS; i++) {
        synthetic_page(&storage[i], index * RANKS + i, count * RANKS, index);
        pages[i] = &storage[i];
    }
    memset(&summary, 0, sizeof summary);
    pm_summary_add_node(&summary, pages, RANKS, 0, SYNTHETIC_ELAPSED_MS * 1e-3);
    void *packed = pm_pack(&summary, sizeof summary, &size);
    struct pm_header header = {PM_MESSAGE_PART, 0, 1, index + 1, RANKS, {size, padding}, 0};
    node->size = sizeof header + size + padding;
    node->bytes = calloc(1, node->size);
    require(packed && node->bytes, "memory");
    memcpy(mempcpy(node->bytes, &header, sizeof header), packed, size);
    free(packed);
}

/* Returns whether the node has more to send. */
static bool send_some(struct node *node)
{
    size_t left = node->size - node->sent;
    ssize_t sent = left ? send(node->fd, node->bytes + node->sent, left < CHUNK ? left : CHUNK,
                               MSG_DONTWAIT | MSG_NOSIGNAL)
                        : 0;

    require(sent >= 0 || errno == EAGAIN, "send");
    node->sent += sent > 0 ? sent : 0;
    return node->sent < node->size;
}

static void lead(int fd, char *path)
{
    struct pm_message merge;

    require(pm_message_receive(fd, &merge, deadline) == 0 && merge.header.kind == PM_MESSAGE_LEAD &&
                pm_unpack(merge.bodies[0], merge.header.sizes[0], &summary, sizeof summary) == 0,
            "the merge");
    json_t *report = pm_render_report(&summary, 1, NULL);
    pm_report_conclude(report, NULL);
    char *text = pm_report_dump(report);
    struct pm_message answer = {
        {PM_MESSAGE_REPORT, PM_HANDED_OVER, .sizes = {strlen(path), strlen(text)}}, {path, text}};
    require(pm_message_send(fd, &answer, deadline) == 0, "the report");
    free(text);
    json_decref(report);
    pm_message_free(&merge);
}

int main(int argc, char **argv)
{
    struct rlimit limit;
    struct pm_error error;
    const char *supervisor = getenv(PM_SUPERVISOR);
    int count = argc == 4 ? (int)strtol(argv[1], NULL, 10) : 0, released = 0;

    require(count > 0 && supervisor && getrlimit(RLIMIT_NOFILE, &limit) == 0, "usage");
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    struct node *nodes = calloc(count, sizeof *nodes);
    require(nodes, "memory");
    for (int i = 0; i < count; i++)
        prepare(&nodes[i], i, count, strtol(argv[2], NULL, 10));

    double start = pm_monotonic_seconds();
    deadline = start + TIMEOUT_S;
    for (int i = 0; i < count; i++)
        require((nodes[i].fd = pm_gatherer_connect(supervisor, TIMEOUT_S, deadline, &error)) >= 0,
                error.text);
    for (bool more = true; more; usleep(1000)) {
        more = false;
        for (int i = 0; i < count; i++)
            more |= send_some(&nodes[i]);
    }
    lead(nodes[0].fd, argv[3]);
    for (int i = 0; i < count; i++) {
        struct pm_header answer;
        released += pm_receive_bytes(nodes[i].fd, &answer, sizeof answer, deadline) == 0 &&
                    answer.kind == PM_MESSAGE_DONE && answer.flags & PM_HANDED_OVER;
        free(nodes[i].bytes);
    }
    printf("%.3f %d\n", pm_monotonic_seconds() - start, released);
    free(nodes);
    return 0;
}
