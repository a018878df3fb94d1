#include "reporter/view/standing.h"

#include <math.h>
#include <string.h>

#include "reporter/base/json.h"

struct pm_phrase pm_standing_phrase(const json_t *row, int width)
{
    const char *call = pm_json_text(row, "call"), *ranks = pm_json_text_or(row, "ranks", "");
    double count = pm_json_number(row, "count"), shortest = pm_json_number(row, "shortest_s"),
           longest = pm_json_number(row, "longest_s");
    bool finished = pm_json_text_is(row, "state", "finished");
    char place[256], duration[96] = "", text[2048];

    snprintf(place, sizeof place, "%s%s", call && !finished ? "in " : "",
             finished ? "reached MPI_Finalize"
             : call   ? pm_text_fit(call, 40).text
                      : "outside MPI");
    if (!finished && shortest < 0.9 * longest)
        snprintf(duration, sizeof duration, " for %s to %s", pm_text_seconds(shortest).text,
                 pm_text_seconds(longest).text);
    else if (!finished && !isnan(longest))
        snprintf(duration, sizeof duration, " for %s", pm_text_seconds(longest).text);

    int room = width - pm_text_width(place) - pm_text_width(duration);
    if (room < 10) {
        room += pm_text_width(duration);
        *duration = '\0';
    }
    if (count == 1 || (pm_text_width(ranks) + 7 <= room && !strstr(ranks, "...")))
        snprintf(text, sizeof text, "%s %s %s%s", count == 1 ? "rank" : "ranks",
                 pm_text_fit(ranks, PM_TEXT_COLUMNS * 4).text, place, duration);
    else if (room >= 24)
        snprintf(text, sizeof text, "%s ranks (%s) %s%s", pm_text_count(count).text,
                 pm_text_fit(ranks, room - 17).text, place, duration);
    else
        snprintf(text, sizeof text, "%s %s%s", pm_text_amount(count, "rank").text, place, duration);
    return pm_text_fit(text, width);
}
