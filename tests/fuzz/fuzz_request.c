/* The parts of HTTP that Reach parses itself. The first line is a path's pattern, the second a path
 * and its query, the third a Content-Type, and the rest a body. */
#include <sys/param.h>

#include "guard/http/echoes.h"
#include "guard/http/graphql.h"
#include "policy/manifest/request_patterns.h"
#include "support.h"

#define SECRET "hidden-value"

static void try_path(Arena *arena, const char *pattern, const char *typed)
{
    const char *normal = url_path_normal(arena, arena_format(arena, "/%s", typed));
    LoosePath loose = url_path_loosely(arena, normal);
    expect(equal(url_path_normal(arena, normal), normal));
    expect(!strstr(normal, "/../") && !strpbrk(normal, " \r\n?#\\"));
    /* A deny holds for all that the same entry would allow. */
    if (!check_path_pattern(pattern) && !strchr(pattern, '%') &&
        path_pattern_names(pattern, normal))
        expect(loose.is_ambiguous || path_pattern_may_name(pattern, &loose));
}

/* What comes out does not depend on how the bytes are cut. */
static void try_echoes(Arena *arena, Bytes body, Framing framing, Coding coding)
{
    Scrubber secrets = {0};
    scrubber_add(&secrets, arena, SECRET);
    Buffer clean[2] = {0};
    bool is_read[2] = {true, true};
    for (size_t way = 0; way < 2; way++) {
        SCOPED(echoes_free) Echoes echoes = {{&secrets, true}, framing, coding};
        for (size_t at = 0, step = way ? 5 : body.size; is_read[way] && at < body.size; at += step)
            is_read[way] =
                echoes_more(&echoes, body.data + at, MIN(step, body.size - at), &clean[way]);
        is_read[way] = is_read[way] && echoes_end(&echoes, &clean[way]);
    }
    expect(is_read[0] == is_read[1]);
    if (is_read[0] && (framing || !coding))
        expect(clean[0].size == clean[1].size &&
               memcmp(buffer_text(clean), buffer_text(clean + 1), clean[0].size) == 0);
    expect(framing || coding || !memmem(buffer_text(clean), clean[0].size, SECRET, strlen(SECRET)));
    buffer_free(clean);
    buffer_free(clean + 1);
}

void fuzz(Arena *arena, Bytes input)
{
    const char *pattern = take_first_line(&input).data;
    char *query = take_first_line(&input).data;
    const char *type = take_first_line(&input).data;
    try_path(arena, pattern, strsep(&query, "?"));
    check_request_pattern(pattern);

    graphql_request((GraphqlRequest){query, type, input});
    /* No document that follows a sound one can hide its mutation. */
    expect(graphql_document(arena_format(arena, "mutation { a } %s", input.data), NULL) !=
           GRAPHQL_QUERY);
    for (Framing framing = 0; framing <= FRAMING_WEBSOCKET; framing++)
        for (Coding coding = 0; coding <= CODING_GZIP; coding++)
            try_echoes(arena, input, framing, coding);
}
