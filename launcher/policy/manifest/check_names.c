/* Names that refer to nothing, come twice or are missing. */
#include "base/text.h"
#include "policy/manifest/checks.h"

Spelling nearest_name(Texts names, const char *typed)
{
    Spelling spelling = {.typed = typed};
    for_each(name, names)
        spelling_offer(&spelling, name->text);
    return spelling;
}

void check_names(Manifest *manifest, Texts names, const Namespace *known)
{
    for_each(name, names) {
        if (manifest->problems.overflowed || texts_contain(known->names, name->text))
            continue;
        Spelling spelling = nearest_name(known->names, name->text);
        problem_add(
            &manifest->problems, name->line, "there is no %s `%.200s`%s", known->kind, name->text,
            spelling_advice(&manifest->arena, &spelling,
                            arena_format(&manifest->arena, "; add it under %s", known->home)));
    }
}

void check_unique(Manifest *manifest, const char *kind, int line, Text name, int earlier_line)
{
    if (!name.line)
        problem_add(&manifest->problems, line, "this %s has no name; give it one with `%s: NAME`",
                    kind, equal(kind, "data source") ? "source" : "name");
    if (earlier_line)
        problem_add(&manifest->problems, name.line,
                    "duplicate %s `%s`, first on line %d; rename one of them", kind, name.text,
                    earlier_line);
}

void require_key(Manifest *manifest, int line, bool is_there, const char *what, const char *key)
{
    if (!is_there)
        problem_add(&manifest->problems, line, "this %s has no %s; give it one", what, key);
}
