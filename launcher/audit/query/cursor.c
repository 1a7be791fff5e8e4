#include "audit/query/cursor.h"

#include "base/text.h"

bool cursor_advance(Cursor *cursor, const Line *line)
{
    Trailer trailer;
    if (!chain_read_trailer(line->text, line->size, &trailer))
        return false;
    *cursor = (Cursor){trailer.head, line->place};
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
    return reader_walk(reader, place_of(place_segment(reader_end(reader)), 0), NULL, pass_line,
                       cursor, error);
}

Place cursor_next(const Cursor *cursor)
{
    return cursor->place + (cursor->place > 0);
}

static bool is_same(Head a, Head b)
{
    return a.seq == b.seq && equal(a.hash.hex, b.hash.hex);
}

typedef struct {
    uint64_t seq;
    Cursor nearest;
    Head before_next; /* as the record after that one has it */
} Hunt;

static bool hunt_line(void *context, const Line *line)
{
    Hunt *hunt = context;
    Trailer trailer;
    if (!chain_read_trailer(line->text, line->size, &trailer))
        return true;
    if (trailer.head.seq > hunt->seq)
        hunt->before_next = (Head){trailer.head.seq - 1, trailer.prev};
    else
        hunt->nearest = (Cursor){trailer.head, line->place};
    return trailer.head.seq < hunt->seq;
}

bool cursor_find(Cursor *cursor, Reader *reader, Whereabouts *whereabouts, Error *error)
{
    Hunt hunt = {cursor->head.seq};
    Line line;
    *whereabouts = CURSOR_FOUND;
    if (!hunt.seq ||
        (reader_line(reader, cursor->place, &line) && cursor_advance(&hunt.nearest, &line) &&
         is_same(hunt.nearest.head, cursor->head)))
        return true;
    hunt.nearest = (Cursor){0};
    for (size_t i = reader->segments.count; i-- > 0 && !hunt.nearest.place;)
        if (!reader_walk(reader, place_of(reader->segments.items[i].number, 0), NULL, hunt_line,
                         &hunt, error))
            return false;
    if (!hunt.nearest.place)
        hunt.nearest.head = hunt.before_next;
    if (!is_same(hunt.nearest.head, cursor->head))
        *whereabouts = hunt.nearest.head.seq > hunt.seq ? CURSOR_PRUNED : CURSOR_LOST;
    *cursor = hunt.nearest;
    return true;
}
