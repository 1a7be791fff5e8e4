#include "base/url_path.h"

#include <ctype.h>
#include <stdio.h>

#include "base/strings.h"

static bool is_unreserved(long byte)
{
    return byte > 0 && (isalnum((int)byte) || strchr("-._~", (int)byte));
}

static long escape_at(const char *at)
{
    return *at == '%' ? hex_number(at + 1, 2) : -1;
}

static char *with_normal_escapes(Arena *arena, const char *path)
{
    char *normal = arena_alloc(arena, 3 * strlen(path) + 1);
    for (char *end = normal; *path;) {
        long escaped = escape_at(path);
        long byte = escaped < 0 ? (unsigned char)*path : escaped;
        if (is_unreserved(byte) || (escaped < 0 && isgraph((int)byte) && !strchr("%\\#?", *path)))
            *end++ = (char)byte;
        else
            end += sprintf(end, "%%%02X", (unsigned char)byte);
        path += escaped < 0 ? 1 : 3;
    }
    return normal;
}

const char *url_path_normal(Arena *arena, const char *path)
{
    char *rest = with_normal_escapes(arena, path + 1);
    char *normal = arena_alloc(arena, strlen(rest) + 2);
    char *end = normal;
    for (const char *segment; (segment = strsep(&rest, "/"));) {
        bool is_dots = equal(segment, ".") || equal(segment, "..");
        if (equal(segment, ".."))
            end = memrchr(normal, '/', (size_t)(end - normal)) ?: normal;
        if (!is_dots || !rest)
            end = stpcpy(stpcpy(end, "/"), is_dots ? "" : segment);
    }
    return normal;
}

const char *url_path_single_slashes(Arena *arena, const char *path)
{
    char *single = arena_alloc(arena, strlen(path) + 1);
    for (char *end = single; *path; path++)
        if (path[0] != '/' || path[1] != '/')
            *end++ = *path;
    return single;
}

const char *url_escape(Arena *arena, const char *text)
{
    char *escaped = arena_alloc(arena, 3 * strlen(text) + 1);
    for (char *end = escaped; *text; text++)
        end += sprintf(end, is_unreserved((unsigned char)*text) ? "%c" : "%%%02X",
                       (unsigned char)*text);
    return escaped;
}

char *url_unescape(Arena *arena, const char *text, char for_nul)
{
    char *plain = arena_alloc(arena, strlen(text) + 1);
    for (char *end = plain; *text; end++) {
        long escaped = escape_at(text);
        *end = (char)(escaped < 0 ? *text : escaped ?: for_nul);
        text += escaped < 0 ? 1 : 3;
    }
    return plain;
}
