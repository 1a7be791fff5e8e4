#include "audit/query/cursor.h"

#include "base/text.h"

bool cursor_advance(Cursor *cursor, const Line *line)
{
    Trailer trailer;
    if (!chain_read_trailer(line->text, line->size, &trailer))
        return false;
    *cursor = (Cursor){trailer.head, line->position};
    return true;
}

static bool pass_line(void *cursor, const Line *line)
{
    cursor_advance(cursor, line);
    return true;
}

bool cursor_at_end(Cursor *cursor, const Reader *reader, Error *error)
{
    *cursor = (Cursor){0};
    return reader_walk(reader, position_of(position_segment(reader_end(reader)), 0), NULL,
                       pass_line, cursor, error);
}

Position cursor_next(const Cursor *cursor)
{
    return cursor->position + (cursor->position > 0);
}

static bool is_same(Head a, Head b)
{
    return a.seq == b.seq && equal(a.hash.hex, b.hash.hex);
}

typedef struct {
    uint64_t seq;
    Cursor nearest;
    Head before_next; /* as the record after that one has it */
} Search;

static bool search_line(void *context, const Line *line)
{
    Search *search = context;
    Trailer trailer;
    if (!chain_read_trailer(line->text, line->size, &trailer))
        return true;
    if (trailer.head.seq > search->seq)
        search->before_next = (Head){trailer.head.seq - 1, trailer.prev};
    else
        search->nearest = (Cursor){trailer.head, line->position};
    return trailer.head.seq < search->seq;
}

bool cursor_find(Cursor *cursor, Reader *reader, CursorStatus *status, Error *error)
{
    Search search = {cursor->head.seq};
    Line line;
    *status = CURSOR_FOUND;
    if (!search.seq ||
        (reader_line(reader, cursor->position, &line) && cursor_advance(&search.nearest, &line) &&
         is_same(search.nearest.head, cursor->head)))
        return true;
    search.nearest = (Cursor){0};
    for (size_t i = reader->segments.count; i-- > 0 && !search.nearest.position;)
        if (!reader_walk(reader, position_of(reader->segments.items[i].number, 0), NULL,
                         search_line, &search, error))
            return false;
    if (!search.nearest.position)
        search.nearest.head = search.before_next;
    if (!is_same(search.nearest.head, cursor->head))
        *status = search.nearest.head.seq > search.seq ? CURSOR_PRUNED : CURSOR_LOST;
    *cursor = search.nearest;
    return true;
}
