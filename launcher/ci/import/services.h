/* Turns the URLs in a server's settings into data sources, so that the guard reads its requests. */
#pragma once

#include "ci/import/draft.h"

bool is_database_url(const char *text);
/* The guard keeps its password. Returns the URL without that, for the server. */
const char *draft_database(Draft *draft, const char *url);
/* Does nothing for a text that is no http:// or https:// URL. */
void draft_api(Draft *draft, const char *text);
/* A server that runs elsewhere. */
bool draft_remote(Draft *draft, const char *url, json_t *headers, Error *error);
