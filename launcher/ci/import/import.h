/* Moves a client's MCP servers under Reach. */
#pragma once

#include "call/host.h"
#include "ci/import/tools.h"

typedef struct {
    const char *name; /* in the client's file */
    const char *why;
    bool has_failed; /* or it was not meant to be imported */
} LeftOut;

typedef struct {
    Arena *arena;
    Host host;
    const char *path;  /* of the manifest, which may not exist yet */
    Manifest manifest; /* zero until it does */
    ClientFile client;
    ExtraGrants extra;
    Drafts drafts; /* of the servers that have listed their tools */
    LIST(LeftOut) left_out;
    json_t *entries; /* data, servers and tools */
} Import;

/* Starts each of the client's servers, or the chosen ones, confined. */
void import_draft(Import *import, Strings chosen);
/* Writes the secrets, the lock and then the manifest, once it has found that valid. */
bool import_write(const Import *import, Error *error);
/* What takes the servers' place in the client's file. The caller frees it. */
json_t *import_client_entry(const Import *import);
void import_free(Import *import);
