#include "reporter/top/screen.h"

#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "reporter/base/json.h"
#include "reporter/report/report.h"
#include "reporter/top/snapshot.h"
#include "reporter/top/view.h"

/* The other screen, without a cursor and without wrapping; and back. */
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[?7h\033[?25h\033[?1049l"
#define CLEAR_LINE "\033[2K"

struct screen {
    struct pm_view *view;
    json_t *snapshot; /* NULL until the first has come */
    struct termios found;
    int keyboard; /* -1 if there is none */
    long first, page;
    bool done;
};

static struct winsize terminal_size(void)
{
    struct winsize size = {0};

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_col || !size.ws_row)
        size = (struct winsize){.ws_row = 24, .ws_col = PM_TEXT_COLUMNS};
    if (size.ws_col > PM_CANVAS_WIDTH_MAX)
        size.ws_col = PM_CANVAS_WIDTH_MAX;
    return size;
}

static void enter(struct screen *screen)
{
    struct termios raw = screen->found;

    /* Ctrl-C comes as a key, since as a signal it would reach srun as well. */
    raw.c_lflag &= ~(ICANON | ECHO | ISIG);
    raw.c_cc[VMIN] = 1;
    if (screen->keyboard >= 0)
        tcsetattr(screen->keyboard, TCSANOW, &raw);
    fputs(ENTER_SCREEN, stdout);
}

static void leave(struct screen *screen)
{
    fputs(LEAVE_SCREEN, stdout);
    fflush(stdout);
    if (screen->keyboard >= 0)
        tcsetattr(screen->keyboard, TCSAFLUSH, &screen->found);
}

static void draw_body(struct pm_canvas *canvas, const struct screen *screen)
{
    if (screen->snapshot)
        pm_view_draw(canvas, screen->view, screen->snapshot);
    else
        pm_canvas_paragraph(canvas, "dim",
                            screen->view->job ? "Reaching the job's nodes..." : "Measuring...");
}

static void draw_footer(struct pm_canvas *canvas, const struct screen *screen, long lines)
{
    static const char *const orders[] = {"rank", "busiest", "longest call"};
    const json_t *runs = json_object_get(screen->snapshot, "runs");
    char text[256];
    int used = snprintf(text, sizeof text, " q quit"), stalled = 0;

    for (size_t i = 0; i < json_array_size(runs); i++)
        stalled += !isnan(pm_json_number(json_array_get(runs, i), "stalled_s"));
    /* The stalled run itself may be scrolled out of sight. */
    if (stalled)
        pm_canvas_put(canvas, "alert", " %d stalled ", stalled);
    if (lines > screen->page)
        used += snprintf(text + used, sizeof text - used, "  %s %ld-%ld/%ld",
                         canvas->style.unicode ? "↑↓" : "j/k", screen->first + 1,
                         screen->first + screen->page, lines);
    snprintf(text + used, sizeof text - used, "  s sort: %s  r regions  %s",
             orders[screen->view->order], pm_text_amount(json_array_size(runs), "run").text);
    pm_canvas_put(canvas, "reverse", "%s", pm_text_pad(text, canvas->width - canvas->column).text);
}

static void draw(struct screen *screen)
{
    struct winsize size = terminal_size();
    struct pm_canvas canvas = {stdout, pm_text_style(stdout), size.ws_col, 0, 0, "", 0, 0};

    draw_body(&canvas, screen); /* in no window, to count its lines */
    long lines = canvas.line;
    screen->page = size.ws_row > 1 ? size.ws_row - 1 : 1;
    screen->first = fmax(0, fmin(screen->first, lines - screen->page));

    canvas.line = 0;
    canvas.first = screen->first;
    canvas.height = screen->page;
    canvas.line_end = size.ws_row > 1 ? "\r\n" CLEAR_LINE : "";
    fputs("\033[H" CLEAR_LINE, stdout);
    draw_body(&canvas, screen);
    while (canvas.line < canvas.first + canvas.height)
        pm_canvas_end_line(&canvas);
    canvas.line = canvas.first + canvas.height;
    canvas.height += size.ws_row > 1;
    draw_footer(&canvas, screen, lines);
    fflush(stdout);
}

static void suspend(struct screen *screen)
{
    leave(screen);
    raise(SIGSTOP);
    enter(screen);
}

/* The letter that does the same as the key at the start of `*input`, which is moved past it. */
static char next_key(const char **input)
{
    static const char *const sequences[][2] = {{"A", "k"}, {"B", "j"},  {"5~", "b"}, {"6~", " "},
                                               {"H", "g"}, {"1~", "g"}, {"F", "G"},  {"4~", "G"}};
    const char *text = *input;

    if (text[0] != '\033' || (text[1] != '[' && text[1] != 'O'))
        return *(*input)++;
    text += 2;
    *input = text + strspn(text, "0123456789;");
    *input += **input != '\0';
    for (size_t i = 0; i < sizeof sequences / sizeof *sequences; i++)
        if (strncmp(text, sequences[i][0], strlen(sequences[i][0])) == 0)
            return *sequences[i][1];
    return 0;
}

static void read_keys(struct screen *screen)
{
    char keys[256] = "";

    screen->done |= read(screen->keyboard, keys, sizeof keys - 1) <= 0;
    for (const char *input = keys; *input;) {
        char key = next_key(&input);

        screen->done |= key == 'q' || key == 'Q' || key == CTRL('c') || key == CTRL('d');
        screen->first += (key == 'j') - (key == 'k') + screen->page * ((key == ' ') - (key == 'b'));
        if (key == 'g' || key == 'G')
            screen->first = key == 'g' ? 0 : INT_MAX;
        if (key == 's')
            screen->view->order = (screen->view->order + 1) % PM_RANK_ORDERS;
        screen->view->all_regions ^= key == 'r';
        if (key == CTRL('z'))
            suspend(screen);
    }
}

static void read_signal(struct screen *screen, int descriptor)
{
    struct signalfd_siginfo info;

    while (read(descriptor, &info, sizeof info) == sizeof info)
        if (info.ssi_signo == SIGTSTP)
            suspend(screen);
        else
            screen->done |= info.ssi_signo != SIGWINCH;
}

static int watch_signals(void)
{
    static const int numbers[] = {SIGWINCH, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP};
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&set, numbers[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* Runs until the user quits, a signal comes or the job ends, and then restores the terminal. */
static int run_screen(struct pm_source *source, struct pm_view *view, struct pm_error *error)
{
    static char frame[1 << 16]; /* a whole frame in one write does not flicker */
    struct screen screen = {.view = view};
    enum pm_source_event event = PM_SOURCE_READABLE;
    int signals = watch_signals();

    if (signals < 0)
        return pm_fail(error, "cannot watch for signals: %m");
    screen.keyboard = tcgetattr(STDIN_FILENO, &screen.found) == 0 ? STDIN_FILENO : -1;
    setvbuf(stdout, frame, _IOFBF, sizeof frame);
    enter(&screen);
    while (!screen.done && event != PM_SOURCE_FAILED && event != PM_SOURCE_ENDED) {
        json_t *snapshot;

        draw(&screen);
        event = pm_source_wait(source, (const int[]){screen.keyboard, signals}, &snapshot, error);
        if (event == PM_SOURCE_SNAPSHOT) {
            json_decref(screen.snapshot);
            screen.snapshot = snapshot;
        }
        read_signal(&screen, signals);
        if (poll(&(struct pollfd){screen.keyboard, POLLIN, 0}, 1, 0) > 0)
            read_keys(&screen);
    }
    leave(&screen);
    if (event == PM_SOURCE_ENDED)
        printf("Job %s has ended; popmeter report %s shows its report.\n", view->job, view->job);
    json_decref(screen.snapshot);
    close(signals);
    return event == PM_SOURCE_FAILED ? -1 : 0;
}

static void print(enum pm_top_format format, struct pm_view *view, const json_t *snapshot)
{
    struct pm_canvas canvas = {
        stdout, pm_text_style(stdout), terminal_size().ws_col, 0, SIZE_MAX, "\n", 0, 0};

    view->all_regions = true;
    if (format == PM_TOP_TEXT) {
        pm_view_draw(&canvas, view, snapshot);
    } else if (format == PM_TOP_PROMETHEUS) {
        pm_snapshot_print_prometheus(stdout, snapshot);
    } else {
        char *text = pm_report_dump(snapshot);

        fputs(text ? text : "", stdout);
        free(text);
    }
}

static int print_updates(struct pm_source *source, const struct pm_top *request,
                         struct pm_view *view, struct pm_error *error)
{
    do {
        json_t *snapshot;
        enum pm_source_event event =
            pm_source_wait(source, (const int[]){-1, -1}, &snapshot, error);

        if (event == PM_SOURCE_ENDED)
            return request->once ? pm_fail(error, "job %s has ended", view->job) : 0;
        if (event != PM_SOURCE_SNAPSHOT)
            return -1;
        print(request->format, view, snapshot);
        json_decref(snapshot);
        if (fflush(stdout) != 0 || ferror(stdout))
            return pm_fail(error, "cannot write: %m");
    } while (!request->once);
    return 0;
}

int pm_top_show(const struct pm_top *request, const struct pm_config *config,
                struct pm_error *error)
{
    struct pm_source *source = pm_source_create(&request->source, error);
    json_t *bands = config ? json_pack("{s{sf sf}}", "bands", "good", config->bands.good, "fair",
                                       config->bands.fair)
                           : NULL;
    struct pm_view view = {.job = request->source.job, .bands = bands};
    int status = -1;

    if (source)
        status = request->once || request->format != PM_TOP_TEXT
                     ? print_updates(source, request, &view, error)
                     : run_screen(source, &view, error);
    pm_source_destroy(source);
    json_decref(bands);
    return status;
}
