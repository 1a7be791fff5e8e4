/* Tells a client's tokens from its other settings, and keeps them out of the manifest. */
#pragma once

#include "ci/import/draft.h"
#include "ci/import/variables.h"

#define SECRETS_FOLDER ".reach-secrets"

/* Whether the value holds a password, or a run of characters that nobody would have chosen. */
bool looks_secret(const char *value);
/* By either. In doubt it is one: that only keeps it out of the manifest and of results. */
bool is_secret_setting(const char *name, const char *value);
/* Whether the text takes a value that its name, or the client, calls a secret. */
bool refers_to_secret(const Draft *draft, const char *text);

/* Each gives `holder`, the server or one of its sources, the secret `name`. */
void keep_secret(Draft *draft, json_t *holder, const char *name, const char *value);
/* The client goes on filling it in, and hands it to Reach. */
void pass_secret(Draft *draft, json_t *holder, const char *name, Reference reference);

/* Writes the files of keep_secret(), for their owner alone. */
bool secrets_save(const Draft *draft, Error *error);
