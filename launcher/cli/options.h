/* Command-line options, from one table that also prints their help. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "policy/gates/request.h"
#include "policy/manifest/words.h"

typedef struct {
    const char *name;
    const char *value_name; /* NULL for a flag */
    const char *help;
    const char *variable; /* of the environment, that stands in for it; or NULL */
    bool repeats;
} Option;

typedef struct {
    const char *usage;
    const char *summary;
    const char *example;
    const Option *options; /* ends with a NULL name */
    bool ends_at_operand;  /* what follows the first operand is a command, and not options */
} Syntax;

typedef struct {
    const Option *option;
    const char *value; /* "" for a flag */
} Given;

typedef struct {
    const Syntax *syntax;
    Caller caller; /* who has started the command, taken before the process can change its user */
    LIST(Given) given;
    Strings operands;
    bool wants_help;
    FILE *output; /* --output, where it has been opened ahead; else NULL */
} Arguments;

/* Reads on after the first error, so that `arguments` still says how to report it. */
bool options_parse(Arena *arena, const Syntax *syntax, int argc, char **argv, Arguments *arguments,
                   Error *error);
/* Its value, else its variable's, else NULL. */
const char *option_value(const Arguments *arguments, const char *name);
/* Each value of an option that repeats. */
Strings option_values(Arena *arena, const Arguments *arguments, const char *name);
/* Each item of each value, where commas may part them. */
Strings option_items(Arena *arena, const Arguments *arguments, const char *name);
/* Leaves `amount` alone where the option is not given. */
bool option_amount(const Arguments *arguments, const char *name, Unit unit, uint64_t *amount,
                   Error *error);
bool option_word(Arena *arena, const char *option, const Word *words, const char *text, int *value,
                 Error *error);
/* What --args gives. `given` may be NULL, which leaves `text` alone. */
bool option_call_arguments(Arena *arena, const char *given, Bytes *text, Error *error);
/* Puts each name, ID and reason through check_stored_text(). */
bool options_check_names(const Arguments *arguments, Error *error);
/* The names that the options claim. */
CallerNames options_names(const Arguments *arguments);
/* The token, which it takes off the command line that other processes see; or NULL. */
const char *options_take_token(Arena *arena, const Arguments *arguments);
void options_print_help(const Syntax *syntax);

/* clang-format off */
#define OPTION_MANIFEST {"manifest", "FILE", "the manifest; else $REACH_MANIFEST, else the one in ., ./manifests or /etc/reach"}
#define OPTION_JSON {"json", NULL, "print JSON"}
#define OPTIONS_IDENTITY \
    {"session", "ID", "the session: one task of one agent", "REACH_SESSION"}, \
    {"agent", "NAME", "the agent that calls", "REACH_AGENT"}, \
    {"user", "NAME", "the person that it acts for", "REACH_USER"}, \
    {"role", "NAME", "that person's role", "REACH_ROLE"}, \
    {"environment", "NAME", "such as prod or staging", "REACH_ENVIRONMENT"}
#define OPTION_CGROUP {"cgroup", "PATH", "a delegated cgroup v2 to make the call's under", "REACH_CGROUP"}
/* clang-format on */
