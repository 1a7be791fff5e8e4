#include "base/json_scan.h"

/* After the backslash. Half of a surrogate pair is no character. */
static const char *scan_escape(const char *at, bool is_loose)
{
    if (*at != 'u')
        return *at && strchr("\"\\/bfnrt", *at) ? at + 1 : NULL;
    long unit = hex_number(at + 1, 4);
    if (unit < 0xd800 || unit > 0xdfff || is_loose)
        return unit < 0 ? NULL : at + 5;
    long low = unit < 0xdc00 && starts_with(at + 5, "\\u") ? hex_number(at + 7, 4) : -1;
    return low >= 0xdc00 && low <= 0xdfff ? at + 11 : NULL;
}

static const char *scan_string(const char *at, bool is_loose)
{
    if (*at++ != '"')
        return NULL;
    while (at && *at != '"')
        at = *at == '\\' ? scan_escape(at + 1, is_loose) : (unsigned char)*at < ' ' ? NULL : at + 1;
    return at ? at + 1 : NULL;
}

static const char *scan_digits(const char *at)
{
    const char *start = at;
    while (*at >= '0' && *at <= '9')
        at++;
    return at == start ? NULL : at;
}

static const char *scan_number(const char *at)
{
    at += *at == '-';
    at = *at == '0' ? at + 1 : scan_digits(at);
    if (at && *at == '.')
        at = scan_digits(at + 1);
    if (at && (*at == 'e' || *at == 'E'))
        at = scan_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

static const char *scan_word(const char *at, const char *word)
{
    return starts_with(at, word) ? at + strlen(word) : NULL;
}

static const char *scan_at_depth(const char *at, unsigned depth, ScanFault *fault);

static const char *scan_name(const char *at, bool is_loose)
{
    if (!(at = scan_string(at, is_loose)) || *(at = scan_space(at)) != ':')
        return NULL;
    return scan_space(at + 1);
}

static const char *scan_members(const char *at, unsigned depth, ScanFault *fault)
{
    char closing = *at == '{' ? '}' : ']';
    if (depth > MAX_SCAN_DEPTH) {
        fault->is_too_deep = true;
        return NULL;
    }
    if (*scan_space(at + 1) == closing)
        return scan_space(at + 1) + 1;
    do {
        at = scan_space(at + 1);
        if ((closing == '}' && !(at = scan_name(at, fault->is_loose))) ||
            !(at = scan_at_depth(at, depth, fault)))
            return NULL;
        at = scan_space(at);
    } while (*at == ',');
    return *at == closing ? at + 1 : NULL;
}

static const char *scan_any(const char *at, unsigned depth, ScanFault *fault)
{
    switch (*at) {
    case '{':
    case '[':
        return scan_members(at, depth + 1, fault);
    case '"':
        return scan_string(at, fault->is_loose);
    case 't':
        return scan_word(at, "true");
    case 'f':
        return scan_word(at, "false");
    case 'n':
        return scan_word(at, "null");
    default:
        return scan_number(at)
                   ?: !fault->is_loose ? NULL
                                       : scan_word(at, "NaN") ?: scan_word(at + (*at == '-'), "Infinity");
    }
}

static const char *scan_at_depth(const char *at, unsigned depth, ScanFault *fault)
{
    const char *end = scan_any(at, depth, fault);
    if (!end && !fault->at)
        fault->at = at;
    return end;
}

const char *scan_value(const char *at, ScanFault *fault)
{
    return scan_at_depth(at, 0, fault ?: &(ScanFault){0});
}

const char *scan_loosely(const char *at)
{
    return scan_at_depth(at, 0, &(ScanFault){.is_loose = true});
}

json_t *scan_decode(Span scalar, Span *decoded)
{
    bool is_string = *scalar.start == '"';
    *decoded = (Span){scalar.start + is_string, scalar.end - is_string};
    if (!memchr(scalar.start, '\\', span_size(scalar)))
        return NULL;
    json_t *string =
        json_loadb(scalar.start, span_size(scalar), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    decoded->start = json_string_value(string);
    decoded->end = decoded->start + json_string_length(string);
    return string;
}

static int add_to_buffer(const char *data, size_t size, void *buffer)
{
    buffer_add(buffer, data, size);
    return 0;
}

void scan_add_string(Buffer *json, const Buffer *text)
{
    SCOPED_JSON json_t *string = json_stringn_nocheck(buffer_text(text), text->size);
    json_dump_callback(string, add_to_buffer, json, JSON_ENCODE_ANY);
}

Span scan_member(const char *at, const char *name)
{
    if (!at || *at != '{')
        return (Span){0};
    do {
        const char *key = scan_space(at + 1);
        if (*key != '"' || !(at = scan_loosely(key)) || *(at = scan_space(at)) != ':')
            break;
        Span value = {scan_space(at + 1), scan_loosely(scan_space(at + 1))};
        if (!value.end)
            break;
        if (starts_with(key + 1, name) && key[strlen(name) + 1] == '"')
            return value;
        at = scan_space(value.end);
    } while (*at == ',');
    return (Span){0};
}
