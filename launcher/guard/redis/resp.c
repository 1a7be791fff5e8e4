#include "guard/redis/resp.h"

#include <ctype.h>
#include <sys/param.h>

#define LONGEST_REPLY_LINE MIB
#define LONGEST_INLINE (64 * KIB)
#define LARGEST_IDLE_BUFFER MIB

enum {
    MOST_WORDS = 1 << 20,
    LONGEST_HEADER = 32,
    LONGEST_ERROR = 400,
};

static void skip(Bytes *rest, size_t size)
{
    *rest = (Bytes){rest->data + size, rest->size - size};
}

bool resp_number(Bytes text, int64_t *number)
{
    bool is_negative = text.size > 1 && *text.data == '-';
    skip(&text, is_negative);
    if (!text.size || text.size > 18 || (*text.data == '0' && (text.size > 1 || is_negative)))
        return false;
    int64_t sum = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9')
            return false;
        sum = 10 * sum + (text.data[i] - '0');
    }
    *number = is_negative ? -sum : sum;
    return true;
}

static bool is_one_of(char type, const char *types)
{
    return type && strchr(types, type);
}

Parse header_read(Bytes *rest, Header *header)
{
    const char *end = memchr(rest->data, '\n', MIN(rest->size, LONGEST_REPLY_LINE));
    if (!end)
        return rest->size < LONGEST_REPLY_LINE ? PARSE_PARTIAL : PARSE_FAILED;
    size_t size = (size_t)(end - rest->data) + 1;
    if (size < 3 || end[-1] != '\r')
        return PARSE_FAILED;
    char type = *rest->data;
    *header = (Header){type, {rest->data + 1, size - 3}};
    int64_t number = -1;
    if (!is_one_of(type, "+-:_,#(") &&
        (!is_one_of(type, "$*=!~>%|") || !resp_number(header->text, &number) || number < -1 ||
         number > INT64_C(1) << 40))
        return PARSE_FAILED;
    if (number >= 0 && is_one_of(type, "$=!"))
        header->payload = (uint64_t)number + 2;
    else if (number >= 0)
        header->count = (uint64_t)number * (type == '%' || type == '|' ? 2 : 1);
    skip(rest, size);
    return PARSE_DONE;
}

RespValue resp_next(Bytes *rest)
{
    Bytes after = *rest;
    RespValue value = {0, {""}};
    for (uint64_t left = 1; left; left--) {
        Header header;
        if (header_read(&after, &header) != PARSE_DONE || header.payload > after.size ||
            header.count > after.size)
            return (RespValue){0, {""}};
        if (!value.type)
            value = (RespValue){header.type, header.text, header.count};
        if (left == 1 && !value.count && header.payload)
            value.text = (Bytes){after.data, header.payload - 2};
        skip(&after, header.payload);
        left += header.count;
    }
    if (is_one_of(value.type, "*~>%|")) {
        char *inside = value.text.data + value.text.size + 2;
        value.text = (Bytes){inside, (size_t)(after.data - inside)};
    }
    *rest = after;
    return value;
}

RespValue resp_field(RespValue map, const char *name)
{
    for (;;) {
        RespValue key = resp_next(&map.text);
        RespValue value = resp_next(&map.text);
        if (!value.type || resp_is(key, name))
            return value;
    }
}

bool resp_is(RespValue value, const char *text)
{
    return value.text.size == strlen(text) && memcmp(value.text.data, text, value.text.size) == 0;
}

bool resp_is_error(char type)
{
    return type == '-' || type == '!';
}

const char *resp_error(Arena *arena, RespValue reply)
{
    return resp_is_error(reply.type)
               ? arena_slice(arena, reply.text.data, MIN(reply.text.size, LONGEST_ERROR))
               : "ERR the server's reply is not that of Redis";
}

/* Without printf, since this runs for each word. */
void resp_add_header(Buffer *out, char type, size_t number)
{
    char line[LONGEST_HEADER];
    char *at = line + sizeof line;
    *--at = '\n';
    *--at = '\r';
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    *--at = type;
    buffer_add(out, at, (size_t)(line + sizeof line - at));
}

void resp_add_string(Buffer *out, Bytes text)
{
    resp_add_header(out, '$', text.size);
    buffer_add(out, text.data, text.size);
    buffer_add(out, "\r\n", 2);
}

void resp_add_command(Buffer *out, Words words)
{
    resp_add_header(out, '*', words.count);
    for_each(word, words)
        resp_add_string(out, *word);
}

static Parse reject(CommandReader *reader, const char *fault)
{
    reader->fault = fault;
    return PARSE_FAILED;
}

/* The character that a backslash between double quotes stands for. */
static char take_escape(Bytes *line)
{
    static const char NAMES[] = "nrtba";
    char name = *line->data;
    long byte = name == 'x' && line->size > 2 ? hex_number(line->data + 1, 2) : -1;
    skip(line, byte < 0 ? 1 : 3);
    return (char)(byte >= 0                ? byte
                  : is_one_of(name, NAMES) ? "\n\r\t\b\a"[strchr(NAMES, name) - NAMES]
                                           : name);
}

/* False where a quote does not close, or not at the word's end. */
static bool take_inline_word(Bytes *line, Buffer *out)
{
    char quote = 0;
    while (line->size && (quote || !isspace((unsigned char)*line->data))) {
        char next = *line->data;
        skip(line, 1);
        if (quote && next == quote)
            return !line->size || isspace((unsigned char)*line->data);
        if (!quote && is_one_of(next, "\"'")) {
            quote = next;
            continue;
        }
        if (next == '\\' && quote && line->size && (quote == '"' || *line->data == '\''))
            next = take_escape(line);
        buffer_add(out, &next, 1);
    }
    return !quote;
}

/* A line as one would type it. */
static Parse read_inline(CommandReader *reader, Bytes *rest)
{
    const char *end = memchr(rest->data, '\n', MIN(rest->size, LONGEST_INLINE));
    if (!end)
        return rest->size < LONGEST_INLINE
                   ? PARSE_PARTIAL
                   : reject(reader, "an inline command is longer than 64 KiB; send it as an array");
    Bytes line = {rest->data, (size_t)(end - rest->data)};
    skip(rest, line.size + 1);
    while (line.size) {
        size_t start = reader->bytes.size;
        if (isspace((unsigned char)*line.data)) {
            skip(&line, 1);
            continue;
        }
        if (!take_inline_word(&line, &reader->bytes))
            return reject(reader, "unbalanced quotes in request");
        buffer_add(&reader->words, &(Bytes){NULL, reader->bytes.size - start}, sizeof(Bytes));
        buffer_add(&reader->bytes, "\r\n", 2);
    }
    return PARSE_DONE;
}

static Parse read_length(CommandReader *reader, Bytes *rest)
{
    Header header;
    Parse parse = header_read(rest, &header);
    if (parse == PARSE_PARTIAL && rest->size < LONGEST_HEADER)
        return parse;
    if (parse != PARSE_DONE || (reader->words_left && (header.type != '$' || !header.payload)))
        return reject(reader, "a command has to be an array of bulk strings, each with its length");
    if (header.count > MOST_WORDS || reader->bytes.size + header.payload > MOST_COMMAND_BYTES)
        return reject(reader, "Reach's guard takes a command of at most 64 MiB and 1048576 words; "
                              "split it");
    if (header.payload)
        buffer_add(&reader->words, &(Bytes){NULL, header.payload - 2}, sizeof(Bytes));
    reader->words_left = header.payload ? reader->words_left - 1 : header.count;
    reader->bytes_left = header.payload;
    return PARSE_DONE;
}

static Parse read_bytes(CommandReader *reader, Bytes *rest)
{
    size_t size = MIN(rest->size, reader->bytes_left);
    buffer_add(&reader->bytes, rest->data, size);
    skip(rest, size);
    reader->bytes_left -= size;
    return reader->bytes_left || equal(reader->bytes.data + reader->bytes.size - 2, "\r\n")
               ? PARSE_DONE
               : reject(reader, "a bulk string is longer than its length says");
}

static Words finished_words(CommandReader *reader)
{
    Words words = {(Bytes *)reader->words.data, reader->words.size / sizeof(Bytes)};
    char *at = reader->bytes.data;
    for_each(word, words) {
        word->data = at;
        at[word->size] = '\0';
        at += word->size + 2;
    }
    return words;
}

Parse command_read(CommandReader *reader, Channel *channel, Words *words)
{
    if (reader->is_whole) {
        if (reader->bytes.capacity > LARGEST_IDLE_BUFFER)
            command_reader_free(reader);
        buffer_cut(&reader->bytes, 0);
        buffer_cut(&reader->words, 0);
        reader->is_whole = false;
    }
    Bytes rest = {channel_data(channel), channel_size(channel)};
    Parse parse = PARSE_DONE;
    while (rest.size && parse == PARSE_DONE && !reader->is_whole) {
        parse = reader->bytes_left                        ? read_bytes(reader, &rest)
                : reader->words_left || *rest.data == '*' ? read_length(reader, &rest)
                                                          : read_inline(reader, &rest);
        reader->is_whole =
            parse == PARSE_DONE && reader->words.size && !reader->words_left && !reader->bytes_left;
    }
    channel_take(channel, channel_size(channel) - rest.size);
    if (!reader->is_whole)
        return parse == PARSE_FAILED ? PARSE_FAILED : PARSE_PARTIAL;
    *words = finished_words(reader);
    return PARSE_DONE;
}

void command_reader_free(CommandReader *reader)
{
    buffer_free(&reader->bytes);
    buffer_free(&reader->words);
}
