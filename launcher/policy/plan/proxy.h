/* The proxy that the host itself needs for TLS. */
#pragma once

#include "policy/plan/sites.h"

bool proxy_serves(const Proxy *proxy, const Site *site);

/* From $HTTPS_PROXY and $NO_PROXY. `login` gets USER:PASSWORD, or NULL. */
Proxy proxy_of_host(Arena *arena, const char **login);
