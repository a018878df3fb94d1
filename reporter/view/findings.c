#include "reporter/view/findings.h"

#include "reporter/base/json.h"

static int lines_of(const char *text, int width)
{
    int lines = 0;

    for (; *text; lines++)
        pm_text_next_line(&text, width);
    return lines;
}

void pm_findings_print(struct pm_frame *frame, const json_t *advice, int height)
{
    const json_t *finding;
    size_t index;

    json_array_foreach(advice, index, finding)
    {
        const char *evidence = pm_json_text_or(finding, "evidence", "");
        const char *step = pm_json_text_or(finding, "next_step", "");
        const char *link = pm_json_text_or(finding, "link", "");
        bool of_gpus = json_object_get(finding, "gpu_hours");
        double cost = pm_json_number(finding, of_gpus ? "gpu_hours" : "core_hours");
        int needed = lines_of(evidence, PM_FRAME_INSIDE - 3) + lines_of(step, PM_FRAME_INSIDE - 9) +
                     lines_of(link, PM_FRAME_INSIDE - 3) + json_array_size(advice) - index + 1;
        bool whole = !index || frame->lines + needed <= height;
        char number[24], title[1024];

        snprintf(number, sizeof number, "%zu. ", index + 1);
        snprintf(title, sizeof title, cost > 0 ? "%s (%s %s-hours)" : "%s",
                 pm_json_text_or(finding, "title", ""), pm_text_figure(cost).text,
                 of_gpus ? "GPU" : "core");
        pm_frame_paragraph(frame, "bold", number, title);
        if (whole) {
            pm_frame_paragraph(frame, "", "   ", evidence);
            pm_frame_paragraph(frame, "", "   Next: ", step);
            pm_frame_paragraph(frame, "", "   ", link);
        }
    }
}
