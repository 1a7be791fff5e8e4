#include "audit/journal/anchor.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/text.h"

/* A mark is a line of fixed length that ends in its own hash, and is overwritten in place. */
enum {
    MARK_BYTES = 256,
    MARK_TEXT_BYTES = MARK_BYTES - DIGEST_LENGTH - 1,
    TRAILER_BYTES = 192,
};

static AnchorMark parse_mark(char *line)
{
    AnchorMark mark = {0};
    if (memcmp(digest_of(line, MARK_TEXT_BYTES).hex, line + MARK_TEXT_BYTES, DIGEST_LENGTH) != 0)
        return mark;
    line[MARK_TEXT_BYTES] = '\0';
    const char *words[4];
    for (size_t i = 0; i < COUNT(words); i++)
        words[i] = strsep(&line, " ") ?: "";
    if (digest_parse(words[1], &mark.head.hash))
        mark.head.seq = strtoull(words[0], NULL, 10);
    mark.ms = strtoull(words[2], NULL, 10);
    snprintf(mark.boot, sizeof mark.boot, "%s", words[3]);
    return mark;
}

Anchor anchor_read(int file)
{
    char lines[MARK_COUNT][MARK_BYTES] = {0};
    Anchor anchor = {0};
    if (pread(file, lines, sizeof lines, 0) > 0)
        for (MarkKind kind = 0; kind < MARK_COUNT; kind++)
            anchor.marks[kind] = parse_mark(lines[kind]);
    return anchor;
}

bool anchor_write(int file, MarkKind kind, Head head)
{
    char line[MARK_BYTES];
    int length = snprintf(line, MARK_TEXT_BYTES, "%" PRIu64 " %s %" PRIu64 " %s", head.seq,
                          head.hash.hex, realtime_ms(), *boot_id() ? boot_id() : "-");
    memset(line + length, ' ', MARK_TEXT_BYTES - (size_t)length);
    memcpy(line + MARK_TEXT_BYTES, digest_of(line, MARK_TEXT_BYTES).hex, DIGEST_LENGTH);
    line[MARK_BYTES - 1] = '\n';
    errno = ENOSPC; /* for a short write */
    return pwrite(file, line, sizeof line, (off_t)kind * MARK_BYTES) == sizeof line;
}

/* Finds the chain's head, and returns where the line of that record ends. */
static size_t find_head(const char *text, size_t end, Head *head)
{
    while (end > 0) {
        Trailer trailer;
        if (chain_read_trailer(text, end, &trailer)) {
            *head = trailer.head;
            return end + 1;
        }
        const char *earlier = memrchr(text, '\n', end);
        end = earlier ? (size_t)(earlier - text) : 0;
    }
    return 0;
}

/* The usual case, in which the segment ends in a whole record. */
static bool read_last_trailer(int segment, size_t size, Head *head)
{
    char end[TRAILER_BYTES];
    Trailer trailer;
    if (size < sizeof end ||
        pread(segment, end, sizeof end, (off_t)(size - sizeof end)) != sizeof end ||
        end[sizeof end - 1] != '\n' || !chain_read_trailer(end, sizeof end - 1, &trailer))
        return false;
    *head = trailer.head;
    return true;
}

bool segment_end_read(int segment, size_t size, SegmentEnd *ending)
{
    *ending = (SegmentEnd){chain_start()};
    if (!size || read_last_trailer(segment, size, &ending->head))
        return true;
    char *text = mmap(NULL, size, PROT_READ, MAP_SHARED, segment, 0);
    if (text == MAP_FAILED)
        return false;
    ending->is_open = text[size - 1] != '\n';
    size_t end = size - !ending->is_open;
    size_t whole = find_head(text, end, &ending->head);
    if (whole <= end)
        ending->torn = digest_of(text + whole, end - whole);
    munmap(text, size);
    return true;
}

/* A last record that is half there is reported as torn, and not here, unless it was on the disk. */
static bool is_missing(const AnchorMark *mark, const SegmentEnd *ending, bool may_be_torn)
{
    if (!mark->head.seq || mark->head.seq < ending->head.seq)
        return false;
    if (mark->head.seq == ending->head.seq)
        return !equal(mark->head.hash.hex, ending->head.hash.hex);
    return mark->head.seq >
           ending->head.seq + (may_be_torn && ending->is_open && *ending->torn.hex);
}

/* Neither file waits for the other, so after a restart the mark of what was written may have
 * reached the disk without its records. */
Loss anchor_loss(const Anchor *anchor, const SegmentEnd *ending)
{
    const AnchorMark *written = &anchor->marks[MARK_WRITTEN];
    const AnchorMark *flushed = &anchor->marks[MARK_FLUSHED];
    bool is_flushed_missing = is_missing(flushed, ending, false);
    if (!is_missing(written, ending, true))
        return is_flushed_missing ? (Loss){flushed->head} : (Loss){0};
    bool is_of_this_boot = *boot_id() && equal(written->boot, boot_id());
    return (Loss){written->head, !is_of_this_boot && !is_flushed_missing};
}

const char *loss_text(Arena *arena, Loss loss, uint64_t seq)
{
    if (loss.is_unflushed)
        return arena_format(arena,
                            "the records after %" PRIu64 ", up to %" PRIu64
                            ", were not yet on the disk at a restart, and are lost",
                            seq, loss.last.seq);
    if (loss.last.seq <= seq)
        return arena_format(arena, "record %" PRIu64 " was another: the chain was written anew",
                            loss.last.seq);
    return arena_format(arena,
                        "the records %" PRIu64 " to %" PRIu64
                        " are missing: the journal's end was cut off, or segments were removed",
                        seq + 1, loss.last.seq);
}

json_t *loss_json(Loss loss)
{
    return json_pack("{sI ss sb}", "last_seq", (json_int_t)loss.last.seq, "last_hash",
                     loss.last.hash.hex, "unflushed", loss.is_unflushed);
}

Loss loss_in(const json_t *record)
{
    Loss loss = {{json_count_at(record, "last_seq")}, json_flag_at(record, "unflushed")};
    return equal(json_text_at(record, "type"), "lost") &&
                   digest_parse(json_text_at(record, "last_hash"), &loss.last.hash)
               ? loss
               : (Loss){0};
}
