/* RESP, the protocol of Redis: a client's commands, and the values of versions 2 and 3. */
#pragma once

#include <strings.h>

#include "base/file.h"
#include "base/units.h"
#include "guard/connection/channel.h"

#define MOST_COMMAND_BYTES (64 * MIB)

typedef enum {
    PARSE_PARTIAL,
    PARSE_DONE,
    PARSE_FAILED,
} Parse;

/* A value's first line. */
typedef struct {
    char type;
    Bytes text;       /* the rest of that line */
    uint64_t payload; /* the bytes that follow it, with their line end */
    uint64_t count;   /* the values that follow it; a map has two for each entry */
} Header;

/* Moves `rest` past it, if it is done. */
Parse header_read(Bytes *rest, Header *header);

typedef struct {
    char type;  /* 0 where there is no whole value */
    Bytes text; /* a string or number; or the values inside, as they were sent */
    uint64_t count;
} RespValue;

/* Takes the first value off `rest`. */
RespValue resp_next(Bytes *rest);
/* The value under a name, in a map or in a list of names and values. */
RespValue resp_field(RespValue map, const char *name);
bool resp_is(RespValue value, const char *text);
bool resp_is_error(char type);
/* The text of a reply that is an error; and one of the guard's for any other. */
const char *resp_error(Arena *arena, RespValue reply);
/* As strict as the server: no plus sign, no blank and no leading zero. */
bool resp_number(Bytes text, int64_t *number);

void resp_add_header(Buffer *out, char type, size_t number);
void resp_add_string(Buffer *out, Bytes text);

/* A name and its arguments. Each is followed by a NUL. */
typedef LIST(Bytes) Words;

#define WORDS(...) ((Words){(Bytes[]){__VA_ARGS__}, COUNT(((Bytes[]){__VA_ARGS__}))})

static inline Bytes word_of(const char *text)
{
    return (Bytes){(char *)text, strlen(text)};
}

/* It stops at a NUL, as the server does when it looks for an option. */
static inline bool word_is(Words words, size_t index, const char *option)
{
    return index < words.count && strcasecmp(words.items[index].data, option) == 0;
}

void resp_add_command(Buffer *out, Words words);

/* One command on its way in. Zero is ready for the first. */
typedef struct {
    Buffer bytes;
    Buffer words; /* of Bytes */
    uint64_t words_left;
    uint64_t bytes_left; /* of the last word, with its line end */
    bool is_whole;
    const char *fault;
} CommandReader;

/* Takes what has come. The words stay in place until the next call. */
Parse command_read(CommandReader *reader, Channel *channel, Words *words);
void command_reader_free(CommandReader *reader);
