#include "policy/yaml/problems.h"

#include "base/strings.h"

void problem_add(Problems *problems, int line, const char *format, ...)
{
    if (problems->list.count == MAX_PROBLEMS) {
        problems->overflowed = true;
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    Problem added = {line, arena_vformat(problems->arena, format, arguments)};
    va_end(arguments);

    /* An anchored mistake comes by once for each of its aliases. */
    for_each(known, problems->list)
        if (known->line == line && equal(known->message, added.message))
            return;

    list_add(problems->arena, &problems->list, added);
    Problem *items = problems->list.items;
    for (size_t i = problems->list.count - 1; i > 0 && items[i - 1].line > line; i--) {
        items[i] = items[i - 1];
        items[i - 1] = added;
    }
}

Strings problem_lines(Arena *arena, const Problems *problems, const char *path)
{
    Strings lines = {0};
    for_each(problem, problems->list)
        list_add(arena, &lines,
                 arena_format(arena, "%s:%d: %s", path, problem->line, problem->message));
    if (problems->overflowed)
        list_add(arena, &lines,
                 arena_format(arena, "%s: stopped after %d errors; mend these and check again",
                              path, MAX_PROBLEMS));
    return lines;
}
