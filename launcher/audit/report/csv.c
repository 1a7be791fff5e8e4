#include "audit/report/csv.h"

#include "base/value.h"

/* New ones go at the end. */
static const char *const COLUMNS[] = {
    "time",
    "reach_id",
    "tool",
    "status",
    "reason",
    "rule",
    "message",
    "agent",
    "user",
    "role",
    "environment",
    "session",
    "request_id",
    "chain_id",
    "uid",
    "arguments",
    "command",
    "executed",
    "exit_code",
    "latency_ms",
    "enforcer",
    "violations",
    "accesses",
    "fields_removed",
    "approval_id",
    "decided_by",
    "arguments_text",
    "manifest_sha256",
    "events_dropped",
    "failed",
    "signal",
    "dropped",
    "requests",
    "requests_unlisted",
};

void csv_write_header(FILE *stream)
{
    fputs(BYTE_ORDER_MARK, stream); /* without which Excel guesses at the encoding */
    for (size_t i = 0; i < COUNT(COLUMNS); i++)
        fprintf(stream, "%s%s", COLUMNS[i], i + 1 < COUNT(COLUMNS) ? "," : "\r\n");
}

/* A spreadsheet takes what follows a ' as text. One that was there gets one too, so that taking
 * the first off gives the text back. */
static void write_text(FILE *stream, const char *text)
{
    char first = text[strspn(text, " ")];
    fputs(first && strchr("=+-@'", first) ? "\"'" : "\"", stream);
    for (; *text; text++) {
        if (*text == '"')
            putc_unlocked('"', stream);
        putc_unlocked(*text, stream);
    }
    putc_unlocked('"', stream);
}

void csv_write_call(FILE *stream, const json_t *call)
{
    SCOPED(arena_free) Arena arena = {0};
    for (size_t i = 0; i < COUNT(COLUMNS); i++) {
        const json_t *value = json_object_get(call, COLUMNS[i]);
        if (json_is_number(value) || json_is_boolean(value))
            fputs(value_spelling(&arena, value), stream);
        else if (json_string_length(value) || json_array_size(value) || json_is_object(value))
            write_text(stream, visible(&arena, value_spelling(&arena, value)));
        fputs(i + 1 < COUNT(COLUMNS) ? "," : "\r\n", stream);
    }
}
