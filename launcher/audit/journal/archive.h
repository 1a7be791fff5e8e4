/* Files beside the journal, which its records name by their hashes: each manifest that has decided
 * a call, and the whole input and output of the calls that a trigger matched. */
#pragma once

#include "audit/journal/journal.h"
#include "policy/manifest/manifest.h"

/* `digest` gets the hash of the copy. */
bool archive_manifest(const Journal *journal, const Manifest *manifest, Digest *digest,
                      Error *error);
bool archive_call(const Journal *journal, const char *id, const json_t *whole, bool syncs,
                  Digest *digest, Error *error);

/* Both are NULL unless they are given what a file's name can be made of. */
const char *archived_manifest(Arena *arena, const char *folder, const char *sha256);
const char *archived_call(Arena *arena, const char *folder, const char *id);
/* NULL where the file is as it was recorded; else "is missing" or "was changed". */
const char *archive_fault(const char *path, const char *sha256);
