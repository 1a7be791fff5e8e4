/* Endpoints that are written as URLs, in the forms that libpq and redis-cli take. */
#pragma once

#include "policy/manifest/sandbox_types.h"

extern const Word TLS_WORDS[];

bool is_url(const char *text);
bool url_has_password(const char *text);
/* `plain` gets the same endpoint as HOST:PORT or unix:PATH. Returns NULL, or what is wrong. */
const char *url_parse(Arena *arena, const char *text, Service *service, const char **plain);

Service service_of_port(unsigned port);
/* The number in a socket's name such as .s.PGSQL.5432; or 0 for any other path. */
unsigned postgres_socket_port(const char *path);
