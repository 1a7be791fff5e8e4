#include "audit/query/filter.h"

#include <ctype.h>
#include <sodium.h>
#include <unistr.h>

#include "audit/journal/events.h"
#include "audit/journal/match.h"
#include "audit/journal/reader.h"
#include "base/value.h"
#include "policy/manifest/words.h"
#include "policy/plan/request_target.h"

#define HAS_EVENTS "0events"

static void add_scalars(const json_t *value, Buffer *text)
{
    size_t index;
    const char *key;
    json_t *item;
    json_array_foreach(value, index, item)
        add_scalars(item, text);
    json_object_foreach((json_t *)value, key, item) {
        if (isdigit((unsigned char)key[strcspn(key, "0123456789")])) /* as in a map of orders */
            buffer_add(text, key, strlen(key) + 1);
        add_scalars(item, text);
    }
    SCOPED(arena_free) Arena arena = {0};
    const char *scalar = json_is_number(value) || json_is_boolean(value)
                             ? value_spelling(&arena, value)
                             : json_string_value(value);
    if (scalar)
        buffer_add(text, scalar, (json_string_length(value) ?: strlen(scalar)) + 1);
}

/* A value may be a URL or JSON itself, whose %20 or \n would run into the next word. */
static void add_unescaped(const char *at, Buffer *to)
{
    while (*at) {
        size_t slashes = strspn(at, "\\");
        long byte = *at == '%' ? hex_number(at + 1, 2) : -1;
        long character = slashes && at[slashes] == 'u' ? hex_number(at + slashes + 1, 4) : -1;
        uint8_t encoded[4];
        if (character > 0) {
            int length = u8_uctomb(encoded, (ucs4_t)character, sizeof encoded);
            buffer_add(to, length > 0 ? (char *)encoded : " ", length > 0 ? (size_t)length : 1);
            at += slashes + 5;
        } else if (slashes) {
            buffer_add_text(to, " ");
            at += slashes + (at[slashes] && strchr("nrt", at[slashes]));
        } else {
            buffer_add(to, byte > 0 ? &(char){(char)byte} : at, 1);
            at += byte > 0 ? 3 : 1;
        }
    }
    buffer_add(to, "", 1);
}

/* Not its server, whose address and port would be found as numbers. */
static void add_named(const json_t *target, Buffer *text)
{
    SCOPED(arena_free) Arena arena = {0};
    RequestTarget parts;
    if (request_target_parse(&arena, json_string_value(target) ?: "", &parts))
        buffer_add(text, parts.name, strlen(parts.name) + 1);
}

static void add_requests(const json_t *call, Buffer *text)
{
    size_t index, place;
    const json_t *item, *target;
    json_array_foreach(json_object_get(call, "violations"), index, item) {
        add_scalars(json_object_get(item, "statement"), text);
        add_named(json_object_get(item, "target"), text);
    }
    json_array_foreach(json_object_get(call, "requests"), index, item) {
        add_scalars(json_object_get(item, "statement"), text);
        json_array_foreach(json_object_get(item, "targets"), place, target)
            add_named(target, text);
    }
}

/* Each value that the caller gave, and what the tool told the guard, with a NUL after it. */
static void add_given(const json_t *call, Buffer *text)
{
    SCOPED(buffer_free) Buffer unescaped = {0};
    add_scalars(json_object_get(call, "arguments"), text);
    add_scalars(json_object_get(call, "command"), text);
    add_scalars(json_object_get(call, "arguments_text"), text);
    add_requests(call, text);
    for (size_t at = 0; at < text->size; at += strlen(text->data + at) + 1)
        if (strpbrk(text->data + at, "%\\"))
            add_unescaped(text->data + at, &unescaped);
    buffer_add(text, buffer_text(&unescaped), unescaped.size);
}

/* A word is a run of ASCII letters, or of digits. So a number is found in ORD123, and in Chinese.
 */
static bool in_one_word(char a, char b)
{
    return (isalpha((unsigned char)a) && isalpha((unsigned char)b)) ||
           (isdigit((unsigned char)a) && isdigit((unsigned char)b));
}

static bool holds_words(const Buffer *given, const char *words)
{
    size_t length = strlen(words);
    for (const char *text = given->data; text && text < given->data + given->size;
         text += strlen(text) + 1)
        for (const char *at = text; (at = strcasestr(at, words)); at++)
            if (!(at > text && in_one_word(at[-1], *at)) &&
                !in_one_word(at[length - 1], at[length]))
                return true;
    return false;
}

static bool has_values(const Filter *filter, const json_t *call)
{
    SCOPED(buffer_free) Buffer given = {0};
    if (filter->values.count)
        add_given(call, &given);
    for_each(value, filter->values) {
        SCOPED_JSON json_t *recorded = json_name(*value);
        if (!holds_words(&given, json_string_value(recorded)) && !holds_words(&given, *value))
            return false;
    }
    return true;
}

/* 7 is "7", and a list has each of its items. */
static bool has_arguments(const Filter *filter, const json_t *call)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *name;
    json_t *wanted;
    json_object_foreach(filter->arguments, name, wanted) {
        const json_t *argument = json_object_get(json_object_get(call, "arguments"), name);
        const json_t *item;
        bool is_there = json_equal(argument, wanted);
        for (size_t i = 0; !is_there && (item = value_item(argument, i)); i++)
            is_there = equal(value_spelling(&arena, item), value_spelling(&arena, wanted));
        if (!is_there)
            return false;
    }
    return true;
}

bool filter_passes(const Filter *filter, const json_t *call)
{
    uint64_t ms = filter->since_ms || filter->until_ms ? record_ms(call, "time") : 0;
    return ms >= filter->since_ms && (!filter->until_ms || ms < filter->until_ms) &&
           condition_holds(&filter->condition, NULL, call) && has_values(filter, call) &&
           has_arguments(filter, call);
}

static void add_words(Buffer *to, const char *text, size_t size, bool in_quotes)
{
    for (size_t at = 0, length; at < size; at += length ?: 1) {
        for (length = 0; at + length < size && in_one_word(text[at], text[at + length]);)
            length++;
        if (!length)
            continue;
        buffer_add_text(to, in_quotes ? " \"" : " ");
        buffer_add(to, text + at, length);
        buffer_add_text(to, in_quotes ? "\"" : "");
    }
}

/* One word for a field's whole value. Two values that share one only cost a look. */
static void add_field_word(Buffer *to, CallField field, const char *value)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *folded = in_lower_case(&arena, value);
    unsigned char key[crypto_shorthash_KEYBYTES] = {(unsigned char)field};
    unsigned char hash[crypto_shorthash_BYTES];
    char word[11];
    crypto_shorthash(hash, (const unsigned char *)folded, strlen(folded), key);
    buffer_add_text(to, " ");
    buffer_add_text(to, sodium_bin2hex(word, sizeof word, hash, sizeof word / 2));
}

void words_of_call(const json_t *call, Buffer *words)
{
    SCOPED(buffer_free) Buffer given = {0};
    add_given(call, &given);
    add_words(words, buffer_text(&given), given.size, false);
    for (CallField field = 0; field < FIELD_COUNT; field++)
        if (*json_text_at(call, FIELD_WORDS[field].word))
            add_field_word(words, field, json_text_at(call, FIELD_WORDS[field].word));
    for (EventKind kind = 0; kind < EVENT_KINDS; kind++)
        if (json_array_size(json_object_get(call, EVENT_LISTS[kind])) ||
            json_integer_value(json_object_get(call, "events_dropped")))
            buffer_add_text(words, " " HAS_EVENTS);
    if (json_array_size(json_object_get(call, "requests")) || json_object_get(call, "sql_tables") ||
        json_count_at(call, "requests_unlisted"))
        buffer_add_text(words, " " HAS_EVENTS);
}

void words_of_filter(const Filter *filter, Buffer *query)
{
    SCOPED(buffer_free) Buffer given = {0};
    const char *name;
    json_t *value;
    json_object_foreach(filter->arguments, name, value)
        if (json_is_string(value) || json_is_integer(value))
            add_scalars(value, &given);
    for_each(text, filter->values) {
        SCOPED_JSON json_t *recorded = json_name(*text);
        if (equal(json_string_value(recorded), *text))
            add_scalars(recorded, &given);
    }
    add_words(query, buffer_text(&given), given.size, true);
    if (filter->condition.targets.count)
        buffer_add_text(query, " " HAS_EVENTS);
    for (CallField field = 0; field < FIELD_COUNT; field++) {
        Texts texts = filter->condition.fields[field];
        for_each(text, texts) {
            bool is_failed = field == FIELD_STATUS && strcasecmp(text->text, STATUS_FAILED) == 0;
            SCOPED_JSON json_t *recorded = json_name(is_failed ? "allowed" : text->text);
            buffer_add_text(query, text > texts.items ? " OR" : query->size ? " AND (" : "(");
            add_field_word(query, field, json_string_value(recorded));
        }
        buffer_add_text(query, texts.count ? ")" : "");
    }
}
