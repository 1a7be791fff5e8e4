/* Fetches secrets: for the tool, and to keep those that the caller sends off the record. */
#pragma once

#include "call/context.h"

bool fetch_secrets(Call *call, Error *error);
/* Looks in what the caller has sent for each secret of the manifest that a file or a variable
 * holds. */
void seek_sent_secrets(Call *call);
/* Whether the caller may have sent one of the tool's secrets that only a command can tell. */
bool may_hold_unfetched_secret(const Call *call);
/* Of a secret that is in a file. */
const char *secret_path(Arena *arena, const Manifest *manifest, const Secret *secret);
