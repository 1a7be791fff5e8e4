#include "base/loose_path.h"

#include "base/fold.h"
#include "base/strings.h"
#include "base/url_path.h"

enum {
    MOST_UNESCAPINGS = 3
};

/* A NUL ends the path for some servers, as the start of a query does. NULL where it is escaped too
 * often. */
static char *unescaped_fully(Arena *arena, const char *text)
{
    for (int times = 0; times <= MOST_UNESCAPINGS; times++) {
        char *plain = strchr(text, '%') ? url_unescape(arena, text, '?') : (char *)text;
        if (equal(plain, text))
            return (char *)fold_text(arena, plain);
        text = plain;
    }
    return NULL;
}

/* Windows drops the dots and spaces at the end of a name. */
static char *bare_name(Arena *arena, const char *text, bool *is_dot_segment)
{
    size_t length = strcspn(text, ";?#");
    size_t kept = length;
    while (kept && (text[kept - 1] == '.' || (unsigned char)text[kept - 1] <= ' '))
        kept--;
    size_t dots = strspn(text, ".");
    *is_dot_segment |= !kept && dots >= 1 && dots <= 2;
    return arena_slice(arena, text, kept ?: dots);
}

LoosePath url_path_loosely(Arena *arena, const char *normal)
{
    LoosePath path = {0};
    bool may_have_ended = false;
    char *rest = arena_copy(arena, normal + 1);
    for (const char *typed; (typed = strsep(&rest, "/"));) {
        char *pieces = unescaped_fully(arena, typed);
        path.is_ambiguous |= !pieces || *typed == ';';
        const char *segment = pieces ? bare_name(arena, pieces, &path.is_ambiguous) : NULL;
        bool is_parameter = false;
        for (const char *piece; (piece = strsep(&pieces, "/\\")); segment = NULL) {
            const char *name = bare_name(arena, piece, &path.is_ambiguous);
            list_add(arena, &path.pieces,
                     (PathPiece){name, segment, !*name || is_parameter || may_have_ended});
            is_parameter |= strchr(piece, ';') != NULL;
            may_have_ended |= strpbrk(piece, "?#") != NULL;
        }
    }
    return path;
}
