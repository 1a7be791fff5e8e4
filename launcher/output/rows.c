#include "output/rows.h"

#include <sys/param.h>

/* The most items of a list that is part of a row. */
enum {
    MOST_RECORDS = 9, /* an order's lines; ten are already a page of results */
    MOST_TAGS = 16,
    MOST_CELLS = 64, /* a table's row that is itself a list */
};

enum {
    MOST_WRAPPING_LISTS = 3,
    MOST_WRAPPING_OBJECTS = 6,
    MOST_WRAPPER_MEMBERS = 2, /* a label and a list; with more, an object is a record */
};

/* Where a value stands decides which of its short lists hold rows. */
typedef enum {
    PLACE_BARE,    /* nothing else in the output is a row, so all do */
    PLACE_WRAPPER, /* outside any row, or in the only one: those of records do */
    PLACE_ROW,
    PLACE_HEADER, /* the names of columns, beside the rows */
} Level;

typedef struct {
    Level level;
    bool is_item;
    unsigned lists; /* around it */
    unsigned objects;
} Place;

typedef struct {
    Span text;
    uint64_t rows; /* 0 where it holds no list of rows */
    uint64_t longest;
    uint64_t row_bytes; /* what would go with all of them */
    uint64_t holders;   /* an object's members that hold some */
} Counts;

static Counts count_value(const char *at, Place place);

static const char *next_member(const char *end)
{
    end = scan_space(end);
    return scan_space(end + (*end == ','));
}

static const char *past_name(const char *member)
{
    return scan_space(scan_space(scan_loosely(member)) + 1);
}

/* Of its first `most` members, those whose values start with `first`; all where that is 0. */
static unsigned count_members(const char *object, unsigned most, char first)
{
    unsigned count = 0;
    for (const char *at = scan_space(object + 1); *at != '}';) {
        at = past_name(at);
        count += !first || *at == first;
        if (!--most)
            break;
        at = next_member(scan_loosely(at));
    }
    return count;
}

/* A list, or an object that holds many records by their IDs. */
static bool has_items(const char *at, Place place)
{
    return *at == '[' ||
           (*at == '{' && place.level < PLACE_ROW && place.objects < MOST_WRAPPING_OBJECTS &&
            count_members(at, 2 * MOST_TAGS, '{') > MOST_TAGS);
}

/* Such as a count beside those records. It is no row, and stays. */
static bool is_label(const char *list, const char *value)
{
    return *list == '{' && *value != '{' && *value != '[';
}

/* Each look ahead passes over the first item, so only the outermost lists get one. */
static Place place_of_items(const char *list, Place place)
{
    const char *first = scan_space(list + 1);
    bool is_alone = *list == '[' && place.level < PLACE_ROW && place.lists < MOST_WRAPPING_LISTS &&
                    *first != ']' && *scan_space(scan_loosely(first)) == ']';
    return (Place){is_alone ? PLACE_WRAPPER : PLACE_ROW, true, place.lists + 1, place.objects};
}

static Place place_of_members(const char *object, Place place)
{
    if (++place.objects <= MOST_WRAPPING_OBJECTS && place.level == PLACE_BARE &&
        count_members(object, MOST_WRAPPER_MEMBERS + 1, 0) > MOST_WRAPPER_MEMBERS)
        place.level = PLACE_WRAPPER;
    place.is_item = false;
    return place;
}

static Place place_of_member(const char *member, Place place)
{
    static const char *const HEADERS[] = {"\"columns\"", "\"header\"", "\"headers\"", "\"fields\""};
    for (size_t i = 0; place.level == PLACE_WRAPPER && i < COUNT(HEADERS); i++)
        if (starts_with(member, HEADERS[i]) && *past_name(member) == '[')
            place.level = PLACE_HEADER;
    return place;
}

static Counts count_object(const char *at, Place place)
{
    Counts counts = {{at}};
    place = place_of_members(at, place);
    for (at = scan_space(at + 1); *at != '}';) {
        Counts member = count_value(past_name(at), place_of_member(at, place));
        counts.rows += member.rows;
        counts.row_bytes += member.row_bytes;
        counts.holders += member.rows > 0;
        counts.longest = MAX(counts.longest, member.longest);
        at = next_member(member.text.end);
    }
    counts.text.end = at + 1;
    return counts;
}

static Counts count_list(const char *at, Place place)
{
    Counts counts = {{at}};
    uint64_t items = 0;
    uint64_t decimals = 0;
    uint64_t label_bytes = 0;
    const char *end = at + 1;
    bool has_objects = false;
    bool is_nested = false;
    bool has_rows = place.level == PLACE_BARE;
    Place inner = place_of_items(at, place);
    for (at = scan_space(at + 1); *at != ']' && *at != '}'; at = next_member(end)) {
        at = *counts.text.start == '{' ? past_name(at) : at;
        Counts item = count_value(at, inner);
        bool is_row = !is_label(counts.text.start, at);
        label_bytes += is_row ? 0 : (uint64_t)(item.text.end - end);
        end = item.text.end;
        if (!is_row)
            continue;
        items++;
        has_objects |= *at == '{';
        is_nested |= *at == '{' || *at == '[';
        decimals += *at != '"' && !is_nested && memchr(at, '.', span_size(item.text));
        has_rows |= item.rows > 0;
        counts.rows += MAX(item.rows, 1);
        counts.longest = MAX(counts.longest, item.longest);
    }
    counts.text.end = at + 1;
    bool is_header = place.level == PLACE_HEADER && items <= MOST_CELLS;
    bool is_vector = place.level == PLACE_ROW && 2 * decimals > items;
    if (is_nested && !is_header)
        has_rows |=
            items > MOST_RECORDS || place.level != PLACE_ROW || (place.is_item && has_objects);
    else if (!is_header && !is_vector)
        has_rows |= items > (place.is_item ? MOST_CELLS : MOST_TAGS);
    if (has_rows && items)
        counts.row_bytes = span_size(counts.text) - strlen("[]") - label_bytes;
    else
        counts = (Counts){counts.text, 0, MAX(counts.longest, is_nested && !is_header ? items : 0)};
    return counts;
}

static Counts count_value(const char *at, Place place)
{
    return has_items(at, place) ? count_list(at, place)
           : *at == '{'         ? count_object(at, place)
                                : (Counts){{at, scan_loosely(at)}};
}

static Counts count_whole(const char *value, bool is_line, Place *place)
{
    *place = (Place){is_line ? PLACE_ROW : *value == '[' ? PLACE_BARE : PLACE_WRAPPER, is_line};
    Counts counts = count_value(value, *place);
    if (counts.rows || place->level != PLACE_WRAPPER)
        return counts;
    place->level = PLACE_BARE;
    return count_value(value, *place);
}

RowCount rows_count(const char *value, bool is_line)
{
    Place place;
    Counts counts = count_whole(value, is_line, &place);
    return (RowCount){counts.rows ?: is_line || *value != '[', counts.longest};
}

/* An equal share, and whatever those that follow have no need of. */
static uint64_t share_of(uint64_t room, uint64_t sharers, uint64_t needed_later)
{
    return MAX(room / sharers + (room % sharers > 0), less(room, needed_later));
}

static void copy(RowCut *cut, const char *start, const char *end)
{
    buffer_add(&cut->kept, start, (size_t)(end - start));
}

/* Each of these returns how many of the value's rows it has kept. */
static uint64_t cut_value(RowCut *cut, Counts counts, Place place, Room room);

static uint64_t cut_object(RowCut *cut, Counts left, Place place, Room room)
{
    const char *copied = left.text.start;
    uint64_t rows = 0;
    place = place_of_members(copied, place);
    room.bytes = less(room.bytes, span_size(left.text) - left.row_bytes);
    for (const char *at = scan_space(copied + 1); *at != '}'; at = next_member(copied)) {
        Place own = place_of_member(at, place);
        Counts member = count_value(past_name(at), own);
        uint64_t frame = span_size(member.text) - member.row_bytes;
        Room share = {0, frame};
        left.rows -= member.rows;
        left.row_bytes -= member.row_bytes;
        if (member.rows) {
            share.rows = share_of(room.rows - rows, left.holders, left.rows);
            share.bytes +=
                MIN(member.row_bytes, share_of(room.bytes, left.holders, left.row_bytes));
            left.holders--;
        }
        copy(cut, copied, member.text.start);
        size_t size = cut->kept.size;
        rows += cut_value(cut, member, own, share);
        room.bytes = less(room.bytes, less(cut->kept.size - size, frame));
        copied = member.text.end;
    }
    copy(cut, copied, left.text.end);
    return rows;
}

/* As one row, or as those that it holds. */
static uint64_t cut_item(RowCut *cut, Counts item, Place place, Room room)
{
    size_t size = cut->kept.size;
    if (!room.rows || (!item.longest && span_size(item.text) - item.row_bytes > room.bytes))
        return 0;
    uint64_t rows = cut_value(cut, item, place, room) + !item.rows;
    return cut->kept.size - size <= room.bytes ? rows : 0;
}

static uint64_t cut_list(RowCut *cut, Counts list, Place place, Room room)
{
    const char *copied = list.text.start + 1;
    const char *at = scan_space(copied);
    Place inner = place_of_items(list.text.start, place);
    size_t start = cut->kept.size;
    uint64_t rows = 0;
    if (!list.rows)
        room = (Room){place.level == PLACE_HEADER ? MOST_CELLS : cut->most_items, UINT64_MAX};
    copy(cut, list.text.start, copied);
    uint64_t frame = list.rows ? span_size(list.text) - list.row_bytes - strlen("[") : 0;
    for (bool goes_on = true; (goes_on || frame > strlen("]")) && at < list.text.end - 1;
         at = next_member(copied)) {
        const char *from = cut->kept.size > start + 1 || goes_on ? copied : at;
        at = *list.text.start == '{' ? past_name(at) : at;
        Counts item = count_value(at, inner);
        size_t size = cut->kept.size;
        bool stays = is_label(list.text.start, at);
        frame -= stays ? (uint64_t)(item.text.end - copied) : 0;
        copied = item.text.end;
        if (stays)
            copy(cut, from, copied);
        if (stays || !goes_on)
            continue;
        copy(cut, from, at);
        Room left = {room.rows - rows, less(room.bytes, cut->kept.size - start + frame)};
        uint64_t kept = cut_item(cut, item, inner, left);
        if (!kept)
            buffer_cut(&cut->kept, size);
        rows += kept;
        goes_on = kept == MAX(item.rows, 1);
        cut->has_dropped |= !goes_on;
        cut->has_shortened |= !goes_on && !list.rows;
    }
    copy(cut, list.text.end - 1, list.text.end);
    return list.rows ? rows : 0;
}

static uint64_t cut_value(RowCut *cut, Counts counts, Place place, Room room)
{
    bool fits = !counts.rows || (counts.rows <= room.rows && span_size(counts.text) <= room.bytes);
    if (!fits || counts.longest > cut->most_items)
        return (has_items(counts.text.start, place) ? cut_list : cut_object)(cut, counts, place,
                                                                             room);
    copy(cut, counts.text.start, counts.text.end);
    return counts.rows;
}

uint64_t rows_cut(RowCut *cut, const char *value, bool is_line, Room room)
{
    Place place;
    Counts counts = count_whole(value, is_line, &place);
    uint64_t rows = cut_item(cut, counts, place, room);
    cut->has_dropped |= !rows;
    return rows;
}
