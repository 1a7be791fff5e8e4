#include "guard/http/form.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/fold.h"
#include "base/strings.h"
#include "base/url_path.h"

static const char *decoded(Arena *arena, char *text)
{
    for (char *plus = text; (plus = strchr(plus, '+'));)
        *plus = ' ';
    return strchr(text, '%') ? url_unescape(arena, text, '\1') : text;
}

static void add_fields(Arena *arena, const char *text, const char *separators, Fields *form)
{
    char *rest = arena_copy(arena, text);
    for (char *value; (value = strsep(&rest, separators));) {
        char *name = strsep(&value, "=");
        if (value)
            list_add(arena, form, (Field){decoded(arena, name), decoded(arena, value)});
    }
}

Fields form_fields(Arena *arena, const char *text)
{
    Fields form = {0};
    add_fields(arena, text, "&", &form);
    if (strchr(text, ';'))
        add_fields(arena, text, "&;", &form);
    return form;
}

/* PHP takes .method for _method, and it and Rails find a name in _method[] and in [_method]. */
Strings form_values(Arena *arena, Fields form, const char *name)
{
    Strings values = {0};
    for_each(field, form) {
        const char *start = field->name + strspn(field->name, " []");
        char *bare = arena_slice(arena, start, strcspn(start, "[]\1"));
        bool has_underscore = *bare == '_' || *bare == '.';
        if (has_underscore == (*name == '_') && names_alike(bare + has_underscore, name))
            list_add(arena, &values, field->value);
    }
    return values;
}

bool form_part_overrides(PartSearch *search, const char *data, size_t size)
{
    static const char SKIPPED[] = " \t\r\n\"'\\[]";
    char *letters = search->letters;
    size_t last = sizeof search->letters - 2;
    for (const char *end = data + size; data < end; data++) {
        if (strchr(SKIPPED, *data))
            continue;
        memmove(letters, letters + 1, last);
        letters[last] = (char)tolower((unsigned char)*data);
        const char *name = letters + last + 1 - strlen("content-id:_method");
        if (memcmp(letters + last + 1 - strlen("method"), "method", strlen("method")) == 0 &&
            fnmatch("@(content-id:|*[;:]name=)[_.]method", name, FNM_EXTMATCH) == 0)
            return true;
    }
    return false;
}
