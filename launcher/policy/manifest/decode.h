/* Walks the YAML tree by the table of keys, and fills the model. */
#pragma once

#include "policy/manifest/decoder.h"

/* By either spelling, in any letter case; or NULL. */
const Key *key_find(const KeyTable *table, Section section, const char *name);
void decode_mapping(Manifest *manifest, const KeyTable *table, Section section, const Node *node,
                    void *target);

Decoder decode_section, decode_records, decode_actions;
