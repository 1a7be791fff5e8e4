/* The options of the commands that make calls: who calls, and how this host runs them. */
#pragma once

#include "call/host.h"
#include "cli/options.h"

/* The names and the token. Leaves the request alone where a name cannot be stored. */
bool options_read_caller(Arena *arena, const Arguments *arguments, Request *request, Error *error);
/* The manifest, the enforcer, the waivers and the cgroup. */
bool options_read_host(Arena *arena, const Arguments *arguments, Host *host, Error *error);
/* The first option given that is a sidecar's to choose, or NULL. Variables do not count. */
const char *options_for_server(const Arguments *arguments);

/* clang-format off */
#define OPTIONS_HOST \
    {"enforcer", "NAME", "auto (the default), ebpf or landlock"}, \
    {"allow-missing", "NAME", "run even where the host cannot hold this promise", .repeats = true}, \
    OPTION_CGROUP
#define OPTIONS_TRACE \
    {"request-id", "ID", "the request that led to the call", "REACH_REQUEST_ID"}, \
    {"chain-id", "ID", "the chain of calls that it is part of", "REACH_CHAIN_ID"}
#define OPTION_WAIT {"wait", "TIME", "wait so long for a person's answer, such as 5m"}
#define OPTION_TOKEN {"token", "TOKEN", "from `reach token issue`", "REACH_TOKEN"}
#define OPTION_SOCKET {"socket", "PATH", "go through the sidecar that listens there", "REACH_SOCKET"}
/* clang-format on */
