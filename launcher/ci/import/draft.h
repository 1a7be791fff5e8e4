/* The manifest's entries for one of a client's servers, while they are being made. */
#pragma once

#include "ci/import/client_file.h"
#include "policy/manifest/model.h"

/* What the user adds to each local server's sandbox. */
typedef struct {
    Strings read;
    Strings exec;
} ExtraGrants;

typedef struct {
    Arena *arena;
    const ClientFile *client;
    const char *folder; /* the manifest's */
    const char *client_name;
    const char *name;
    const char *cwd;
    json_t *server;
    json_t *sources;
    json_t *source_names;   /* all that are taken, by any draft; not owned */
    json_t *kept;           /* by the file that is to hold it, each secret that the client's had */
    json_t *passed;         /* the variables that the client is to set for Reach */
    json_t *tools;          /* as the lock has them; NULL until it has listed them */
    const char *own_folder; /* which has to be made for its data; or NULL */
    bool has_database;
    Strings notes;
    ExtraGrants extra;
    const json_t *entry;     /* in the client's file */
    const char *search_path; /* the $PATH that the client gives it; or NULL */
    Strings folders;         /* that it is to work in */
} Draft;

void draft_free(Draft *draft);
void draft_note(Draft *draft, const char *format, ...) PRINTF(2);
/* `key` is one of the sandbox's lists. */
void draft_add_path(Draft *draft, const char *key, const char *path);
bool draft_covers(const Draft *draft, const char *key, const char *path);
/* Returns the new source, which the draft owns. */
json_t *draft_add_source(Draft *draft, const char *endpoint);
/* Absolute and plain, as the server would have meant it; no symlink is resolved. */
const char *draft_path(const Draft *draft, const char *text);

/* With `_` for each character that some API of a model would refuse. */
char *plain_name(Arena *arena, const char *text);
/* `name`, or that with a number. It is then among the keys of `taken`. */
const char *free_name(Arena *arena, json_t *taken, const char *name);
