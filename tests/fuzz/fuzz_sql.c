/* SQL that is judged by its names alone. The first line chooses the level and the dialect. */
#include "guard/sql/by_names.h"
#include "support.h"

void fuzz(Arena *arena, Bytes input)
{
    static Text entries[] = {{"hr.*"}, {"pay"}, {"customers.secret*"}};
    const RequestRules rules = {.deny_tables = {entries, 2, 1},
                                .deny_columns = {entries + 2, 1, 1}};
    unsigned long choice = strtoul(take_first_line(&input).data, NULL, 2);
    SqlReading reading = sql_read_by_names(arena, input.data, &rules,
                                           (Level)((choice & 3) % LEVEL_COUNT), choice & 4);
    for_each(table, reading.tables)
        expect(reading.refusal ||
               (strcasecmp(table->name, "pay") != 0 && strcasecmp(table->schema ?: "", "hr") != 0));
}
