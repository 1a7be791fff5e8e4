/* The state folder, which holds the journal and the gates' database, and is one user's alone. */
#pragma once

#include "base/error.h"

/* `given` if not NULL, else $REACH_STATE_DIR, else `reach` under the XDG state folder. */
bool state_folder_locate(Arena *arena, const char *given, const char **path, Error *error);
/* Opens `name` in the state folder, making both as this user's alone. Returns -1 on failure. */
int state_open_folder(Arena *arena, const char *state_folder, const char *name, Error *error);
/* The name of a folder under `kind` that stands for `key`, which may be any text. */
const char *state_name_for(Arena *arena, const char *kind, const char *key);
/* Opens such a folder for this process alone. `rival` says what the one that has it is doing. */
int state_claim_folder(Arena *arena, const char *state_folder, const char *name, const char *rival,
                       Error *error);
/* Opens a file in such a folder, and makes it if need be. */
int state_open_file(int folder, const char *name, int flags);
/* Puts a file there whole or not at all. On failure errno says why. */
bool state_put_file(int folder, const char *name, const char *data, size_t size, bool syncs);
/* Takes the folder's flock, unless `path`, which that guards, stays unchanged for too long. */
bool state_lock(int folder, const char *path, Error *error);
/* Refuses another user's file, and takes other users' rights off an own one. */
bool state_check_private(int fd, const char *path, Error *error);
/* What to do about an errno that a file there has met. */
const char *state_remedy(int cause);
