/* Decoders for the manifest's plain values, and the checks that the table of keys gives them. */
#pragma once

#include "policy/manifest/decoder.h"

Decoder decode_text, decode_texts, decode_description, decode_command, decode_choice, add_choice,
    decode_limit, decode_amount, decode_variables, add_capability, add_syscall, decode_schema;

TextCheck check_version, check_name, check_label, check_path, check_pattern,
    check_pattern_or_exception, check_sha256, check_variable, check_symbol, check_target,
    check_address_target;

/* Decodes each item of a list into `field`. One value stands for a list of one. */
void decode_each(Value value, Decoder *decode_item, void *field);
/* The value's text; NULL, with a problem, where it is not one scalar. */
const char *value_text(Value value);
/* The same where a number is expected. */
const char *value_numeral(Value value);
/* Adds the problem "`key`: `text` ...". */
void value_reject(Value value, const char *format, ...) PRINTF(2);

/* What follows `$NAME` at the start of a path: "", or the rest from its slash on. Else NULL. */
const char *after_variable(const char *path, const char *variable);
