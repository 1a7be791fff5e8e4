/* The file in which an MCP client keeps its servers. */
#pragma once

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

typedef struct {
    const char *path;      /* resolved */
    const char *workspace; /* the folder in which the client starts its servers */
    const char *key;       /* mcpServers or servers */
    json_t *servers;
    json_t *inputs; /* what VS Code asks its user for; or NULL */
} ClientFile;

/* Takes JSON with comments and trailing commas. No error quotes the text, which holds tokens. */
bool client_file_parse(ClientFile *file, Bytes text, Error *error);
bool client_file_read(Arena *arena, const char *path, ClientFile *file, Error *error);
void client_file_free(ClientFile *file);
