#include "audit/journal/segments.h"

#include "base/file.h"
#include "base/text.h"

#define SUFFIX ".jsonl"

enum {
    DIGITS = 8
};

SegmentName segment_name(unsigned number)
{
    SegmentName name;
    snprintf(name.text, sizeof name.text, "%0*u" SUFFIX, DIGITS, number);
    return name;
}

static int in_order(const void *a, const void *b)
{
    return (int)*(const unsigned *)a - (int)*(const unsigned *)b;
}

bool segments_in(Arena *arena, int folder, SegmentNumbers *numbers)
{
    SCOPED_FOLDER DIR *entries = open_folder(folder, ".");
    *numbers = (SegmentNumbers){0};
    if (!entries)
        return false;
    for (const struct dirent *entry; (errno = 0, entry = next_entry(entries));) {
        const char *name = entry->d_name;
        unsigned number = (unsigned)strtoul(name, NULL, 10);
        if (number && strspn(name, "0123456789") == DIGITS && equal(name + DIGITS, SUFFIX))
            list_add(arena, numbers, number);
    }
    if (errno)
        return false;
    if (numbers->count)
        qsort(numbers->items, numbers->count, sizeof *numbers->items, in_order);
    return true;
}
