/* The replay page: one file, whose calls are data that its script only ever shows as text. */
#include <sodium.h>

#include "audit/journal/events.h"
#include "audit/query/calls.h"
#include "audit/report/formats.h"

#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"launcher/audit/report/" file "\"\n"        \
            ".byte 0\n.popsection");                                                               \
    extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(PAGE_BODY, "page.html");
EMBED(PAGE_STYLE, "page.css");
EMBED(PAGE_SCRIPT, "page.js");

typedef struct {
    char text[sodium_base64_ENCODED_LEN(crypto_hash_sha256_BYTES, sodium_base64_VARIANT_ORIGINAL)];
} SourceHash;

static SourceHash hash_of(const char *source)
{
    unsigned char raw[crypto_hash_sha256_BYTES];
    SourceHash hash;
    crypto_hash_sha256(raw, (const unsigned char *)source, strlen(source));
    sodium_bin2base64(hash.text, sizeof hash.text, raw, sizeof raw, sodium_base64_VARIANT_ORIGINAL);
    return hash;
}

/* With no <, nothing in it can end its element. */
static void write_line(FILE *stream, const json_t *value)
{
    SCOPED_MEMORY char *line = json_line(value);
    for (const char *at = line; *at;) {
        at += fwrite(at, 1, strcspn(at, "<"), stream);
        if (*at && (*at++ != '<' || fputs("\\u003c", stream) < 0))
            return;
    }
    fputc('\n', stream);
}

/* The page has no other way to put them into words. */
static void format_decisions(json_t *decisions)
{
    SCOPED(arena_free) Arena arena = {0};
    size_t index;
    json_t *decision;
    json_array_foreach(decisions, index, decision)
        json_array_set_new(decisions, index,
                           json_pack("{ss ss}", "time", json_text_at(decision, "time"), "text",
                                     decision_sentence(&arena, decision)));
}

static void format_dropped(json_t *dropped)
{
    SCOPED(arena_free) Arena arena = {0};
    size_t index;
    const json_t *group;
    json_array_foreach(dropped, index, group)
        json_array_set_new(dropped, index, json_string(dropped_sentence(&arena, group)));
}

static void format_requests(json_t *requests)
{
    size_t index;
    json_t *request;
    json_array_foreach(requests, index, request) {
        SCOPED(arena_free) Arena arena = {0};
        json_object_set_new(request, "outcome", json_string(request_outcome(&arena, request)));
    }
}

typedef struct {
    FILE *stream;
    CallLog *log;
} Writer;

static bool write_call(void *context, json_t *call)
{
    static const char *const LEFT_OUT[] = {
        "gates",           "manifest_copy", "manifest_copy_sha256",
        "manifest_sha256", "output_sha256", "kept_sha256"};
    Writer *writer = context;
    call_add_details(writer->log, call);
    format_decisions(json_object_get(call, "decisions"));
    format_dropped(json_object_get(call, "dropped"));
    format_requests(json_object_get(call, "requests"));
    for (EventKind kind = 0; kind < EVENT_KINDS; kind++)
        json_object_del(call, EVENT_LISTS[kind]);
    for (size_t i = 0; i < COUNT(LEFT_OUT); i++)
        json_object_del(call, LEFT_OUT[i]);
    /* As text, since JavaScript would round a long order number. */
    SCOPED_MEMORY char *arguments =
        json_object_get(call, "arguments") ? json_line(json_object_get(call, "arguments")) : NULL;
    if (arguments)
        json_object_set_new(call, "arguments", json_string(arguments));
    SCOPED_JSON json_t *shown = call_for_display(call);
    write_line(writer->stream, shown);
    return !ferror(writer->stream);
}

bool report_write_page(const Report *report, FILE *stream, Error *error)
{
    fprintf(stream,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "base-uri 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>Reach audit replay</title>\n<style>%s</style>\n%s"
            "<script id=\"data\" type=\"application/jsonl\">",
            hash_of(PAGE_STYLE).text, hash_of(PAGE_SCRIPT).text, PAGE_STYLE, PAGE_BODY);
    format_decisions(report->decisions);
    json_object_set(report->facts, "decisions", report->decisions);
    write_line(stream, report->facts);
    Writer writer = {stream, report->log};
    bool is_read = call_log_select(report->log, report->filter, write_call, &writer, error);
    fprintf(stream, "</script>\n<script>%s</script>\n</html>\n", PAGE_SCRIPT);
    return is_read;
}
