#include "base/units.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST 1e15 /* exact as a double, and far from overflow in any sum */

/* For each unit, largest first. The first of equal factors is the one printed. */
static const struct {
    Unit unit;
    const char *suffix;
    uint64_t factor;
} SUFFIXES[] = {
    {UNIT_BYTES, "T", 1024 * GIB},
    {UNIT_BYTES, "TB", 1024 * GIB},
    {UNIT_BYTES, "TiB", 1024 * GIB},
    {UNIT_BYTES, "G", GIB},
    {UNIT_BYTES, "GB", GIB},
    {UNIT_BYTES, "Gi", GIB},
    {UNIT_BYTES, "GiB", GIB},
    {UNIT_BYTES, "M", MIB},
    {UNIT_BYTES, "MB", MIB},
    {UNIT_BYTES, "Mi", MIB},
    {UNIT_BYTES, "MiB", MIB},
    {UNIT_BYTES, "K", KIB},
    {UNIT_BYTES, "KB", KIB},
    {UNIT_BYTES, "Ki", KIB},
    {UNIT_BYTES, "KiB", KIB},
    {UNIT_BYTES, "", 1},
    {UNIT_BYTES, "B", 1},
    {UNIT_MILLISECONDS, "d", 86400000},
    {UNIT_MILLISECONDS, "h", 3600000},
    {UNIT_MILLISECONDS, "m", 60000},
    {UNIT_MILLISECONDS, "min", 60000},
    {UNIT_MILLISECONDS, "s", 1000},
    {UNIT_MILLISECONDS, "ms", 1},
    {UNIT_COUNT, "", 1},
    {UNIT_MILLICPUS, "", 1000},
    {UNIT_COST, "", 1000},
    {UNIT_SCORE, "", 1},
};

bool amount_parse(Unit unit, const char *text, uint64_t *amount)
{
    size_t digits =
        strspn(text, unit == UNIT_COUNT || unit == UNIT_SCORE ? "0123456789" : "0123456789.");
    char *end;
    double number = strtod(text, &end);
    if (digits == 0 || end != text + digits)
        return false;
    end += strspn(end, " ");
    for (size_t i = 0; i < COUNT(SUFFIXES); i++) {
        if (SUFFIXES[i].unit != unit || strcasecmp(end, SUFFIXES[i].suffix) != 0)
            continue;
        double value = number * (double)SUFFIXES[i].factor;
        if (value < 1 || value > LARGEST)
            return false;
        *amount = (uint64_t)(value * 2 + 1) / 2;
        return true;
    }
    return false;
}

const char *amount_format(Arena *arena, Unit unit, uint64_t amount)
{
    if (amount == 0)
        return "none";
    for (size_t i = 0; i < COUNT(SUFFIXES); i++)
        if (SUFFIXES[i].unit == unit && amount % SUFFIXES[i].factor == 0)
            return arena_format(arena, "%" PRIu64 "%s", amount / SUFFIXES[i].factor,
                                SUFFIXES[i].suffix);
    return arena_format(arena, "%.15g", (double)amount / 1000); /* of a CPU, or a cost */
}

const char *amount_example(Unit unit)
{
    static const char *const EXAMPLES[] = {
        [UNIT_BYTES] = "a size such as 512M, 1.5GiB or 4096",
        [UNIT_MILLISECONDS] = "a time with its unit, such as 500ms, 30s or 5m",
        [UNIT_COUNT] = "a whole number above 0",
        [UNIT_MILLICPUS] = "a number of CPUs such as 2 or 0.5",
        [UNIT_COST] = "a cost such as 1 or 0.25",
        [UNIT_SCORE] = "a whole number",
    };
    return EXAMPLES[unit];
}
