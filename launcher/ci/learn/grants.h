/* From the paths that a run has used to the few that a manifest lists. */
#pragma once

#include "ci/learn/needs.h"

/* Each list is sorted. */
typedef struct {
    Strings read;
    Strings write;
    Strings exec;
    Strings deny;
    bool has_private_tmp;
} DraftGrants;

/* `words` are the resolved files that the command names, its program first. What cannot be granted
 * becomes a note. */
DraftGrants grants_for(Arena *arena, Needs *needs, const char *cwd, Strings words);

bool is_in_credentials(const char *path);
/* Whether many programs keep their files in it. */
bool is_shared(const char *folder);
