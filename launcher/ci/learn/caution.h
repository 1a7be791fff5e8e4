/* The folders that a draft must not grant, or not without need. */
#pragma once

#include "base/path.h"

/* The root, a home folder or one above it, or a folder of credentials. */
bool is_never_granted(Arena *arena, const char *folder);
/* Also one that holds credentials, or that many programs share. */
bool is_granted_only_on_need(Arena *arena, const char *folder);
bool is_in_credentials(const char *path);
/* Those down to that many levels beneath it. Clears `is_whole` where there is too much to search.
 */
Strings credentials_in(Arena *arena, const char *folder, int levels, bool *is_whole);
/* Whether many programs keep their files in it. */
bool is_shared(const char *folder);
