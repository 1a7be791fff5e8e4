#include "audit/journal/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"

#define SUFFIX ".jsonl"

enum {
    DIGITS = 8, /* in a segment's name */
    LOCK_TRIES = 1000,
    LOCK_PAUSE_US = 1000,
    LINES_BETWEEN_REPORTS = 1024,
};

SegmentName segment_name(unsigned number)
{
    SegmentName name;
    snprintf(name.text, sizeof name.text, "%0*u" SUFFIX, DIGITS, number);
    return name;
}

static int in_order(const void *a, const void *b)
{
    return (int)*(const unsigned *)a - (int)*(const unsigned *)b;
}

bool segments_in(Arena *arena, int folder, SegmentNumbers *numbers)
{
    SCOPED_FOLDER DIR *entries = open_folder(folder, ".");
    *numbers = (SegmentNumbers){0};
    if (!entries)
        return false;
    for (const struct dirent *entry; (errno = 0, entry = next_entry(entries));) {
        const char *name = entry->d_name;
        unsigned number = (unsigned)strtoul(name, NULL, 10);
        if (number && strspn(name, "0123456789") == DIGITS && equal(name + DIGITS, SUFFIX))
            list_add(arena, numbers, number);
    }
    if (errno)
        return false;
    if (numbers->count)
        qsort(numbers->items, numbers->count, sizeof *numbers->items, in_order);
    return true;
}

static bool fail_to_read(const char *path, Error *error)
{
    return fail(error, REASON_AUDIT_UNAVAILABLE,
                "cannot read the journal %s: %m; run as its owner, with the same $REACH_STATE_DIR "
                "as the calls had, or give --journal a folder of files such as %s",
                path, segment_name(1).text);
}

static bool list_segments(Reader *reader, int folder)
{
    SegmentNumbers numbers;
    if (!segments_in(&reader->arena, folder, &numbers))
        return false;
    for_each(number, numbers) {
        const char *path = path_join(&reader->arena, reader->folder, segment_name(*number).text);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
            list_add(&reader->arena, &reader->segments,
                     (Segment){*number, path, (uint64_t)status.st_size, modified_ns(&status)});
    }
    errno = numbers.count ? errno : ENOENT;
    return reader->segments.count;
}

static Anchor read_anchor(Reader *reader)
{
    const char *path =
        arena_format(&reader->arena, "%s" ANCHOR_SUFFIX, path_real(&reader->arena, reader->folder));
    SCOPED_FD int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return anchor_read(file);
}

static bool find_loss(Reader *reader, const Anchor *anchor)
{
    const Segment *newest =
        reader->segments.count ? &reader->segments.items[reader->segments.count - 1] : NULL;
    SCOPED_FD int file = newest ? open(newest->path, O_RDONLY | O_CLOEXEC) : -1;
    SegmentEnd ending;
    if ((newest && file < 0) || !segment_end_read(file, newest ? newest->size : 0, &ending))
        return false;
    reader->has_anchor = anchor->marks[MARK_WRITTEN].head.seq;
    reader->last_seq = ending.head.seq;
    reader->loss = anchor_loss(anchor, &ending);
    return true;
}

bool reader_open(Reader *reader, const char *folder, Error *error)
{
    Progress *progress = reader->progress;
    reader_free(reader);
    *reader = (Reader){.folder = folder, .progress = progress};
    SCOPED_FD int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Between two appends, so that a record that is being written does not look torn. */
    for (int tries = 0; lock >= 0 && tries < LOCK_TRIES && flock(lock, LOCK_SH | LOCK_NB) < 0 &&
                        errno == EWOULDBLOCK;
         tries++)
        usleep(LOCK_PAUSE_US);
    int cause = errno;
    Anchor anchor = read_anchor(reader); /* first, so that it is never the newer of the two */
    errno = cause;
    if (lock >= 0 && list_segments(reader, lock))
        return find_loss(reader, &anchor) || fail_to_read(folder, error);
    if (errno != ENOENT || !find_loss(reader, &anchor) || !reader->loss.last.seq)
        return fail_to_read(folder, error);
    return fail(error, REASON_AUDIT_UNAVAILABLE,
                "the journal %s had %" PRIu64 " records, and all its segments are gone; put them "
                "back, or remove %s" ANCHOR_SUFFIX " to start a new journal",
                folder, reader->loss.last.seq, folder);
}

void reader_free(Reader *reader)
{
    close_stream(&reader->stream);
    free(reader->text);
    arena_free(&reader->arena);
    *reader = (Reader){0};
}

Position reader_end(const Reader *reader)
{
    if (!reader->segments.count)
        return 0;
    const Segment *newest = &reader->segments.items[reader->segments.count - 1];
    return position_of(newest->number, newest->size);
}

Position reader_back(const Reader *reader, uint64_t bytes)
{
    for (size_t i = reader->segments.count; i-- > 0; bytes -= reader->segments.items[i].size)
        if (reader->segments.items[i].size >= bytes)
            return position_of(reader->segments.items[i].number,
                               reader->segments.items[i].size - bytes);
    return 0;
}

static uint64_t bytes_after(const Reader *reader, Position position)
{
    uint64_t bytes = 0;
    for_each(segment, reader->segments) {
        Position end = position_of(segment->number, segment->size);
        bytes += end > position ? MIN(end - position, segment->size) : 0;
    }
    return bytes;
}

/* Reads the line at which the stream stands, as far as the segment reached when it was listed. */
static bool next_line(const Segment *segment, FILE *stream, char **text, size_t *capacity,
                      Line *line)
{
    uint64_t offset = position_offset(line->position);
    ssize_t got = offset < segment->size ? getline(text, capacity, stream) : -1;
    if (got <= 0)
        return false;
    size_t size = MIN((size_t)got, segment->size - offset);
    line->is_ended = (*text)[size - 1] == '\n';
    line->text = *text;
    line->size = size - line->is_ended;
    return true;
}

typedef struct {
    const Reader *reader;
    const char *work;
    uint64_t total;
    LineVisitor *visit;
    void *context;
    bool goes_on;
} Walk;

static void report(const Walk *walk, Position position)
{
    if (walk->work && walk->reader->progress)
        walk->reader->progress(walk->work, walk->total - bytes_after(walk->reader, position),
                               walk->total);
}

/* It starts a byte early, and passes over the rest of that byte's line. */
static bool walk_segment(Walk *walk, const Segment *segment, uint64_t offset)
{
    SCOPED_STREAM FILE *stream = fopen(segment->path, "re");
    SCOPED_MEMORY char *text = NULL;
    size_t capacity = 0;
    Line line = {segment->path, !offset, position_of(segment->number, offset - (offset > 0))};
    if (!stream || fseeko(stream, (off_t)position_offset(line.position), SEEK_SET) < 0)
        return false;
    for (; walk->goes_on && next_line(segment, stream, &text, &capacity, &line);
         line.position += line.size + 1) {
        walk->goes_on = !line.number || walk->visit(walk->context, &line);
        if (++line.number % LINES_BETWEEN_REPORTS == 0)
            report(walk, line.position);
    }
    return !ferror(stream);
}

bool reader_walk(const Reader *reader, Position from, const char *work, LineVisitor *visit,
                 void *context, Error *error)
{
    Walk walk = {reader, work, bytes_after(reader, from), visit, context, true};
    bool is_read = true;
    for_each(segment, reader->segments)
        if (is_read && walk.goes_on && position_of(segment->number, segment->size) > from)
            is_read = walk_segment(&walk, segment,
                                   segment->number == position_segment(from) ? position_offset(from)
                                                                             : 0) ||
                      fail_to_read(segment->path, error);
    report(&walk, reader_end(reader));
    return is_read;
}

bool reader_line(Reader *reader, Position position, Line *line)
{
    if (!reader->open_segment || reader->open_segment->number != position_segment(position)) {
        close_stream(&reader->stream);
        reader->open_segment = NULL;
        reader->stream = NULL;
        for_each(segment, reader->segments)
            if (segment->number == position_segment(position) &&
                (reader->stream = fopen(segment->path, "re")))
                reader->open_segment = segment;
    }
    const Segment *segment = reader->open_segment;
    *line = (Line){segment ? segment->path : NULL, .position = position};
    return segment && fseeko(reader->stream, (off_t)position_offset(position), SEEK_SET) == 0 &&
           next_line(segment, reader->stream, &reader->text, &reader->capacity, line);
}

json_t *line_record(const Line *line)
{
    if (!chain_read_trailer(line->text, line->size, &(Trailer){0}))
        return NULL;
    json_t *record = json_loadb(line->text, line->size, JSON_ALLOW_NUL, NULL);
    if (json_integer_value(json_object_get(record, "version")) > 0)
        return record;
    json_decref(record);
    return NULL;
}

uint64_t record_ms(const json_t *record, const char *key)
{
    uint64_t ms = 0;
    timestamp_parse(json_text_at(record, key), &ms);
    return ms;
}

bool line_holds(const Line *line, const char *text)
{
    return memmem(line->text, line->size, text, strlen(text));
}

static bool take_identity(void *identity, const Line *line)
{
    Trailer trailer;
    if (!chain_read_trailer(line->text, line->size, &trailer))
        return true;
    SCOPED_JSON json_t *record = line_record(line);
    if (!digest_parse(json_text_at(record, "journal"), identity))
        *(Digest *)identity = trailer.head.hash;
    return false;
}

Digest journal_identity(const char *segment_path)
{
    Digest identity = {""};
    Walk walk = {.visit = take_identity, .context = &identity, .goes_on = true};
    walk_segment(&walk, &(Segment){1, segment_path, position_of(1, 0) - 1}, 0);
    return identity;
}
