/* Endpoints as the manifest writes them: [tcp:|udp:]HOST:PORTS, or unix:PATH. */
#pragma once

#include "policy/manifest/decoder.h"

/* Returns NULL, or what is wrong with the text. */
const char *endpoint_parse(Arena *arena, const char *text, Endpoint *endpoint);

Decoder add_endpoint;
