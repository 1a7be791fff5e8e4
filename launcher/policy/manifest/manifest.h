/* Finds, reads and checks a manifest. */
#pragma once

#include "policy/manifest/model.h"

#define MANIFEST_NAME "reach_manifest.yaml"
#define MANIFEST_MAX_BYTES (16 * MIB)

/* The manifest's path: `given` if not NULL, else $REACH_MANIFEST, else the one in the usual
 * folders. */
bool manifest_locate(const char *given, const char **path, Error *error);

/* `manifest` starts as zero and is freed even after a failure, when `problems` holds every error
 * in its text. Defaults that depend on other settings are filled in. */
bool manifest_load(Manifest *manifest, const char *path, Error *error);
/* Its two steps. The first gives it its text and digest. */
bool manifest_read(Manifest *manifest, const char *path, Error *error);
bool manifest_build(Manifest *manifest, Error *error);
/* For the second step: takes a cached tree of the same text, which has been found valid before. */
void manifest_restore(Manifest *manifest, const struct Node *part);
/* Both steps from memory; `path` only names the text. */
bool manifest_parse(Manifest *manifest, const char *path, const char *text, size_t size,
                    Error *error);
/* Whether its file still has the text that it was loaded from. */
bool manifest_is_current(const Manifest *manifest);
void manifest_free(Manifest *manifest);
