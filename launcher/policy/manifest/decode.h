/* Walks the YAML tree by the table of keys, and fills the model. */
#pragma once

#include "policy/manifest/decoder.h"

/* By either spelling, in any letter case; or NULL. */
const Key *key_find(const KeyTable *table, Section section, const char *name);
void decode_manifest(Manifest *manifest, const KeyTable *table, const Node *root);

Decoder decode_section, decode_records, decode_actions;
