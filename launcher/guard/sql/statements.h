/* Judges one statement. */
#pragma once

#include "guard/sql/judgement.h"

typedef struct {
    const Tokens *tokens;
    const SqlNode *root;
    Strings parameter_types; /* each # and an OID; those that are no builtin's */
    bool is_prepared;        /* it is the PREPARE of what is to run */
} SqlStatement;

/* `arena` has to last as long as the tree, which may get casts for its parameters. The result holds
 * only if the catalogue lacks nothing afterwards. */
Judgement sql_judge(Arena *arena, const SqlTerms *terms, SqlStatement statement);
/* For a setting that a connection starts with. */
Judgement sql_judge_setting(Arena *arena, const SqlTerms *terms, const char *name,
                            const char *value);
