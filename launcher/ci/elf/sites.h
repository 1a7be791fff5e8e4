/* The places in a file's code that change files, open connections or bring in other code. */
#pragma once

#include "ci/elf/image.h"
#include "policy/manifest/settings.h"
#include "policy/plan/attempt.h"

typedef struct {
    uint64_t address; /* 0 for an import of which no call was found */
    const char *call;
    Operation operation; /* OPERATION_SYSCALL where its number is not known */
    const char *path;    /* where that is a constant; else NULL */
    const char *doubt;   /* NULL, or why the call may be harmless */
    bool is_denied;      /* by `deny_symbols` */
} Site;
typedef LIST(Site) Sites;

/* The sites are the image's arena's. Fails where the code is too tangled to follow to its end. */
bool sites_find(Image *image, Texts denied_symbols, Sites *sites, Error *error);
