#include "audit/journal/verify.h"

#include <inttypes.h>

#include "audit/journal/archive.h"
#include "base/path.h"
#include "base/text.h"

#define TIME_KEY "\"time\":\""

enum {
    MAX_FINDINGS = 100,
    TIME_LENGTH = sizeof "2026-01-01T00:00:00.000Z" - 1,
};

typedef struct {
    Arena *arena;
    const Reader *reader;
    Verification *result;
    const Digest *sought; /* NULL once it is found */
    /* The lines since the last record that are none themselves. */
    Buffer strays;
    Finding first_stray;
    bool has_one_open_stray;
    bool has_whole_stray; /* JSON, as no start of a record is */
    /* A chain that does not start at 1 needs a later `prune` to answer for that. */
    Head before_start;
    Finding unpruned;
    uint64_t last_own_seq; /* of the latest record, unless that only notes a tear */
} Verifier;

static void add_finding(Verifier *verifier, Finding finding)
{
    Verification *result = verifier->result;
    /* However many tears come first, the first sign of tampering is listed. */
    bool is_listed =
        result->findings.count < MAX_FINDINGS || (result->is_intact && !finding.is_from_crash);
    result->is_intact = result->is_intact && finding.is_from_crash;
    result->findings_left_out += !is_listed;
    if (!is_listed)
        return;
    finding.message = arena_copy(verifier->arena, finding.message);
    list_add(verifier->arena, &result->findings, finding);
}

static void keep_stray(Verifier *verifier, const Line *line)
{
    bool is_first = !verifier->first_stray.file;
    if (is_first)
        verifier->first_stray = (Finding){line->file, line->number};
    else
        buffer_add_text(&verifier->strays, "\n");
    verifier->has_one_open_stray = is_first && !line->is_ended;
    SCOPED_JSON json_t *whole = json_loadb(line->text, line->size, JSON_ALLOW_NUL, NULL);
    verifier->has_whole_stray = whole || (!is_first && verifier->has_whole_stray);
    if (verifier->strays.size < 64 * MIB) /* no crash leaves more */
        buffer_add(&verifier->strays, line->text, line->size);
}

/* `next` is the record after them, or NULL at the journal's end. */
static void settle_strays(Verifier *verifier, const Line *next)
{
    Finding finding = verifier->first_stray;
    if (!finding.file)
        return;
    SCOPED_JSON json_t *record = next ? line_record(next) : NULL;
    Digest digest = digest_of(buffer_text(&verifier->strays), verifier->strays.size);
    finding.is_from_crash = verifier->has_whole_stray ? false
                            : next ? equal(json_text_at(record, "type"), "torn") &&
                                         equal(json_text_at(record, "sha256"), digest.hex)
                                   : verifier->has_one_open_stray;
    finding.message = !finding.is_from_crash ? "this line is no record: it was inserted or damaged"
                      : next
                          ? "a record was torn here, as by a crash, and the next writer noted that"
                          : "the last record is torn, as by a crash; the next call will note "
                            "that, and go on";
    add_finding(verifier, finding);
    verifier->first_stray = (Finding){0};
    buffer_cut(&verifier->strays, 0);
}

static const char *fault_in_order(Arena *arena, const Verifier *verifier, const Line *line,
                                  const Trailer *trailer)
{
    const Verification *result = verifier->result;
    unsigned expected =
        result->segments.count ? result->segments.items[result->segments.count - 1].segment + 1 : 1;
    unsigned segment = position_segment(line->position);
    uint64_t seq = trailer->head.seq;
    if (seq == result->head.seq + 1)
        return equal(trailer->prev.hex, result->head.hash.hex)
                   ? NULL
                   : "this record does not follow from the one before: one of them was replaced";
    if (segment > expected && seq > result->head.seq)
        return arena_format(arena,
                            "the segment before this one, %s, is missing or empty; so are "
                            "the records %" PRIu64 " to %" PRIu64,
                            segment_name(segment - 1).text, result->head.seq + 1, seq - 1);
    return arena_format(arena,
                        "record %" PRIu64 " stands where %" PRIu64
                        " should: records were removed, moved or inserted",
                        seq, result->head.seq + 1);
}

static void check_link(Verifier *verifier, const Line *line, const Trailer *trailer)
{
    SCOPED(arena_free) Arena arena = {0};
    Finding finding = {line->file, line->number,
                       "this record does not match its hash: it was changed"};
    if (!equal(digest_of(line->text, trailer->covered).hex, trailer->head.hash.hex)) {
        add_finding(verifier, finding);
        return;
    }
    if (!(finding.message = fault_in_order(&arena, verifier, line, trailer)))
        return;
    if (verifier->result->records || !line_holds(line, "\"type\":\"segment\"")) {
        add_finding(verifier, finding);
        return;
    }
    verifier->before_start = (Head){trailer->head.seq - 1, trailer->prev};
    verifier->unpruned = finding;
    verifier->unpruned.message =
        arena_format(verifier->arena, "%s, and no prune is on record for them", finding.message);
}

/* A prune that was cut off has left some of what it names. */
static void check_prune(Verifier *verifier, const json_t *record)
{
    const Head *before = &verifier->before_start;
    uint64_t last = json_count_at(record, "last_seq");
    if (verifier->unpruned.file && equal(json_text_at(record, "action"), "prune") &&
        (last > before->seq ||
         (last == before->seq && equal(json_text_at(record, "last_hash"), before->hash.hex)))) {
        verifier->unpruned = (Finding){0};
        verifier->result->pruned = before->seq;
    }
}

static void check_kept(Verifier *verifier, const Line *line, const json_t *record)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *sha256 = json_text_at(record, "kept_sha256");
    const char *path =
        archived_call(&arena, verifier->reader->folder, json_text_at(record, "reach_id"));
    /* A copy may be of the segments alone. */
    const char *fault =
        *sha256 && path &&
                (verifier->reader->has_anchor || access(path_parent(&arena, path), F_OK) == 0)
            ? archive_fault(path, sha256)
            : NULL;
    if (fault)
        add_finding(verifier,
                    (Finding){line->file, line->number,
                              arena_format(&arena, "this call's kept file %s %s", path, fault)});
}

static void add_loss(Verifier *verifier, Finding finding, Loss loss)
{
    SCOPED(arena_free) Arena arena = {0};
    if (!loss.last.seq)
        return;
    finding.message = loss_text(&arena, loss, verifier->last_own_seq);
    finding.is_from_crash = loss.is_unflushed;
    add_finding(verifier, finding);
}

static void summarize_segment(Verifier *verifier, const Line *line)
{
    Verification *result = verifier->result;
    unsigned segment = position_segment(line->position);
    if (!result->segments.count ||
        result->segments.items[result->segments.count - 1].segment != segment)
        list_add(verifier->arena, &result->segments, (SegmentSummary){segment});
    SegmentSummary *summary = &result->segments.items[result->segments.count - 1];
    /* A record is longer after its time than a time is, by its two hashes. */
    const char *time = memmem(line->text, line->size - DIGEST_LENGTH, TIME_KEY, strlen(TIME_KEY));
    summary->head = result->head;
    if (time && memcmp(time + strlen(TIME_KEY), summary->newest.text, TIME_LENGTH) > 0)
        memcpy(summary->newest.text, time + strlen(TIME_KEY), TIME_LENGTH);
}

static bool check_line(void *context, const Line *line)
{
    Verifier *verifier = context;
    Trailer trailer;
    if (!chain_read_trailer(line->text, line->size, &trailer)) {
        keep_stray(verifier, line);
        return true;
    }
    bool follows_tear = verifier->first_stray.file;
    settle_strays(verifier, line);
    check_link(verifier, line, &trailer);
    if (line_holds(line, "\"last_hash\":") || line_holds(line, "\"kept_sha256\":")) {
        SCOPED_JSON json_t *record = line_record(line);
        check_prune(verifier, record);
        check_kept(verifier, line, record);
        add_loss(verifier, (Finding){line->file, line->number}, loss_in(record));
    }
    verifier->last_own_seq = trailer.head.seq - follows_tear;
    if (verifier->sought && (equal(verifier->sought->hex, trailer.head.hash.hex) ||
                             equal(verifier->sought->hex, trailer.prev.hex)))
        verifier->sought = NULL;
    verifier->result->head = trailer.head;
    verifier->result->records++;
    summarize_segment(verifier, line);
    return true;
}

bool journal_verify(Arena *arena, const Reader *reader, const Digest *earlier_head,
                    Verification *verification, Error *error)
{
    *verification = (Verification){chain_start(), .is_intact = true};
    Verifier verifier = {arena, reader, verification, earlier_head};
    bool is_read = reader_walk(reader, 0, "verifying", check_line, &verifier, error);
    settle_strays(&verifier, NULL);
    buffer_free(&verifier.strays);
    if (verifier.unpruned.file)
        add_finding(&verifier, verifier.unpruned);
    add_loss(&verifier, (Finding){reader->folder}, reader->loss);
    if (verifier.sought)
        add_finding(
            &verifier,
            (Finding){reader->folder, 0,
                      arena_format(arena,
                                   "no record has the hash %s: the journal's end was cut "
                                   "off, its chain was rewritten, %sor that is another "
                                   "journal's head",
                                   earlier_head->hex,
                                   verification->pruned ? "that record was pruned, " : "")});
    return is_read;
}
