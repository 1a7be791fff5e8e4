/* What a caller asks for. */
#pragma once

#include <stdbool.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "manifest/manifest.h"

#define MAX_ARGUMENT_BYTES MIB
#define MAX_ARGUMENT_DEPTH 64

/* The names that the caller claims. Each may be NULL. */
typedef struct {
    const char *session;
    const char *agent;
    const char *user;
    const char *role;
    const char *environment;
    const char *request_id;
    const char *chain_id;
} Identity;

enum {
    BINDING_NAME_COUNT = 5, /* the first: a token or an approval is bound to these */
    IDENTITY_NAME_COUNT = 7,
};

typedef struct {
    const char *key;
    const char *option;
    size_t offset;
} IdentityName;

extern const IdentityName IDENTITY_NAMES[IDENTITY_NAME_COUNT];

const char **identity_name(Identity *identity, size_t index);
/* Adds those from `first` up to `end` that are claimed. */
void identity_add_to(json_t *object, const Identity *identity, size_t first, size_t end);

typedef enum {
    ENFORCER_AUTO,
    ENFORCER_EBPF,
    ENFORCER_LANDLOCK,
} Enforcer;

struct Attempt;
struct Plan;

/* For `reach learn`: gets each access and each refusal, on the landlock enforcer. */
typedef struct {
    void (*observe)(void *context, const struct Plan *plan, const struct Attempt *attempt,
                    bool is_allowed);
    void *context;
    bool opens_network; /* to every endpoint, which no manifest can declare */
} Observer;

typedef struct {
    const char *tool;
    const char *manifest;     /* NULL: the usual places */
    const char *state_folder; /* NULL: the usual place */
    const char *cgroup;       /* NULL: the caller's own */
    Bytes arguments;          /* JSON text; `data` is NULL where there are none */
    Strings command;          /* empty: the manifest's */
    Identity identity;
    const char *token;                              /* or NULL */
    const char *approval;                           /* the one meant, or NULL */
    uint64_t wait_ms;                               /* for a person's answer */
    void (*announce_wait)(const char *approval_id); /* or NULL */
    Enforcer enforcer;
    unsigned allow_missing; /* a bit for each Promise */
    bool captures_output;
    bool only_checks;
    const Manifest *loaded;   /* stands for `manifest`; or NULL */
    bool is_trial;            /* by the manifest's author: only its arguments pass gates */
    const Observer *observer; /* or NULL */
} Request;
