/* The lock: the file beside a manifest that has each server's tools, as a person has accepted them.
 *
 *     {"version": 1, "servers": {SERVER: {TOOL: {"description": ..., "inputSchema": ...}}}}
 */
#pragma once

#include "policy/manifest/model.h"

#define LOCK_VERSION 1
#define LARGEST_LOCK (16 * MIB)

/* reach_manifest.lock for reach_manifest.yaml. */
const char *lock_path_for(Arena *arena, const char *manifest_path);
/* Empty where there is no such file. */
Bytes lock_read_text(Arena *arena, const char *path);
/* Gives each served tool its description and schema, unless the manifest has its own. A lock that
 * is missing or broken is only those tools' fault, since `reach lock` has to load the manifest. */
void lock_apply(Manifest *manifest);
/* Whether the file still is as the manifest has read it. */
bool lock_is_current(const Manifest *manifest);

/* What the lock keeps of a tool in a server's list. The caller frees it. */
json_t *lock_entry_of(const json_t *listed);
Digest lock_digest(const json_t *entry);

/* Whether `server_tool` names a method that reads a server's resources or prompts. */
bool is_server_method(const char *name);
