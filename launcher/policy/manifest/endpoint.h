/* Endpoints as the manifest writes them: [tcp:|udp:]HOST:PORTS, unix:PATH, or a URL. */
#pragma once

#include "policy/manifest/decoder.h"

/* Returns NULL, or what is wrong with the text. */
const char *endpoint_parse(Arena *arena, const char *text, Endpoint *endpoint);

Decoder add_endpoint;
/* The same, and a well-known port stands for its scheme. */
Decoder add_source_endpoint;
/* One to listen on. */
Decoder add_own_endpoint;
