#include "base/nearest.h"

#include <ctype.h>
#include <limits.h>

enum {
    LONGEST = 128, /* Of the names whose slips are counted. */
    MOST_SLIPS = 4,
    SHORTEST_PART = 3,
};

#define FAR UINT_MAX

void aux_nearest_deinit(struct aux_nearest *nearest)
{
    for (size_t i = 0; i < nearest->count; i++)
        free(nearest->best[i].name);
}

static bool same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* A slip adds, drops or changes a letter, or swaps two neighbours. Case does not count. */
static unsigned count_slips(const char *a, size_t a_size, const char *b, size_t b_size)
{
    unsigned rows[3][LONGEST + 1] = {0};
    for (size_t i = 0; i <= a_size; i++) {
        unsigned *row = rows[i % 3];
        const unsigned *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_size; j++) {
            if (!i || !j) {
                row[j] = (unsigned)(i + j);
                continue;
            }
            row[j] = AUX_MIN(above[j], row[j - 1]) + 1;
            row[j] = AUX_MIN(row[j], above[j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                row[j] = AUX_MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}

static unsigned distance_of(const char *wanted, const char *name)
{
    const size_t wanted_size = strlen(wanted), size = strlen(name);
    const size_t allowed = AUX_MIN(AUX_MAX(wanted_size / 3, 1), MOST_SLIPS);
    const size_t longer = AUX_MAX(wanted_size, size), shorter = AUX_MIN(wanted_size, size);
    if (longer <= LONGEST && longer - shorter <= allowed) {
        const unsigned slips = count_slips(wanted, wanted_size, name, size);
        if (slips <= allowed)
            return slips;
    }
    if (wanted_size >= SHORTEST_PART && strcasestr(name, wanted))
        return MOST_SLIPS + (unsigned)AUX_MIN(size - wanted_size, LONGEST);
    return FAR;
}

static int compare(unsigned distance, const char *name, const struct aux_candidate *other)
{
    return distance != other->distance ? AUX_COMPARE(distance, other->distance)
                                       : strcmp(name, other->name);
}

bool aux_nearest_offer(struct aux_nearest *nearest, const char *name)
{
    unsigned distance = distance_of(nearest->wanted, name);
    /* A part that is longer than this tail is no nearer than the whole name. */
    const size_t size = strlen(name), tail = strlen(nearest->wanted) + LONGEST + strlen("::");
    for (const char *part = name + size - AUX_MIN(size, tail); (part = strstr(part, "::"));) {
        part += 2;
        const unsigned of_part = distance_of(nearest->wanted, part);
        distance = AUX_MIN(distance, of_part);
    }
    size_t rank = 0;
    while (rank < nearest->count && compare(distance, name, &nearest->best[rank]) > 0)
        rank++;
    if (distance == FAR || rank == AUX_NEAREST_COUNT ||
        (rank < nearest->count && compare(distance, name, &nearest->best[rank]) == 0))
        return true;

    char *copy = strdup(name);
    if (!copy)
        return false;
    if (nearest->count == AUX_NEAREST_COUNT)
        free(nearest->best[--nearest->count].name);
    memmove(&nearest->best[rank + 1], &nearest->best[rank],
            (nearest->count++ - rank) * sizeof *nearest->best);
    nearest->best[rank] = (struct aux_candidate){copy, distance};
    return true;
}

bool aux_nearest_suggest(const struct aux_nearest *nearest, struct aux_text *text)
{
    for (size_t i = 0; i < nearest->count; i++) {
        aux_text_add(text, !i ? "; did you mean " : i + 1 < nearest->count ? ", " : " or ");
        aux_text_add(text, nearest->best[i].name);
    }
    if (nearest->count)
        aux_text_add(text, "?");
    return nearest->count;
}
