/* What a run has used, or tried to, beyond the baseline. */
#pragma once

#include "base/text.h"
#include "policy/plan/attempt.h"

typedef struct {
    /* Each is an object. The first two give a path's rights. */
    json_t *paths;
    json_t *python_folders; /* that Python has listed, as it does to look for modules */
    json_t *connects;       /* endpoints, as a manifest writes them */
    json_t *listens;
    json_t *notes; /* what keeps the draft from being whole */
    bool runs_from_scratch;
    bool looks_up_names;
    bool has_unread_tls;
    json_t *probe; /* the first read that is left out as one, or NULL */
} Needs;

Needs needs_begin(void);
/* An Observer's function. */
void needs_observe(void *context, const Plan *plan, const Attempt *attempt, bool is_allowed);
void needs_note(Needs *needs, const char *format, ...) PRINTF(2);
void needs_free(Needs *needs);

/* For the objects from paths to rights. */
unsigned rights_at(const json_t *paths, const char *path);
void add_rights(json_t *paths, const char *path, unsigned rights);

Strings keys_of(Arena *arena, json_t *object);
/* In place. */
Strings sorted(Strings strings);
