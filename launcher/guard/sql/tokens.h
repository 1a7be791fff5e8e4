/* What the tokens of a text say: whether it is within the limits, whether a server would cut it
 * into the same ones, and which of them are values. */
#pragma once

#include "base/units.h"
#include "guard/sql/tree.h"

#define LONGEST_SQL (4 * MIB)

typedef struct {
    size_t start;
    size_t end;
    int kind; /* a PgQuery__Token, or a character */
} Token;

typedef struct {
    const char *text;
    LIST(Token) list;
} Tokens;

typedef enum {
    TOKENS_READ,
    TOKENS_MALFORMED,
    TOKENS_TOO_MANY, /* or nested too deeply */
} TokensOutcome;

TokensOutcome tokens_read(Arena *arena, const char *text, Tokens *tokens, SyntaxError *error);

const PgQuery__ParseResult *tokens_parse(Arena *arena, const Tokens *tokens, SyntaxError *error);
bool token_is_comment(int kind);

/* Those of one statement among several. */
Tokens tokens_of_statement(const Tokens *tokens, const PgQuery__RawStmt *statement);

/* The session's settings that bear on how the server reads a text. */
typedef struct {
    bool has_standard_strings;
    bool is_utf8;     /* the client's encoding, and the server's too or none */
    bool hides_ascii; /* in the client's, a character's later bytes may look like ASCII */
} Lexing;

/* Whether every session reads it alike, whatever its settings. */
bool text_is_plain(const char *text);
/* Each returns NULL, or why the text might be read otherwise, with the remedy. */
const char *tokens_differ_on_server(const Tokens *tokens, Lexing lexing);
const char *tokens_differ_in_dialects(const Tokens *tokens);

/* On one line, without comments, and with a ? for each value. A long one is cut. */
const char *tokens_without_values(Arena *arena, const Tokens *tokens);
/* The text with ONLY for each keyword WRITE. */
const char *tokens_as_read_only(Arena *arena, const Tokens *tokens);
