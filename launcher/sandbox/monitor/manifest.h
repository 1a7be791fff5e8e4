/* The monitor's requests about a sidecar's manifest, and the secrets that it names. */
#pragma once

#include "sandbox/monitor/requests.h"

RequestHandler handle_reload, handle_open_secret;
