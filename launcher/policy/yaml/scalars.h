/* Unquoted numbers and words, on which YAML 1.1, YAML 1.2 and JSON do not all agree. */
#pragma once

#include "policy/yaml/tree.h"

/* What may stand in a place, which can leave only one way to read a word there. */
typedef struct {
    bool is_text;
    bool is_number;
} Expected;

/* A copy for tree_to_json(), in which each number is spelled as JSON spells it. A word that
 * readers take in different ways is a problem. */
const Node *scalars_settle(const Node *node, Expected expected, Problems *problems);

/* For a list that is matched by its spelling: a number there has to be spelled as in JSON. */
void scalar_check_listed(const Node *node, Problems *problems);
/* For a setting that takes a decimal number, which YAML 1.1 may read in octal. */
void scalar_check_decimal(const Node *node, Problems *problems);
