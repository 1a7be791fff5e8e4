/* What the guard has to know of some commands, beyond what the server says of them. */
#pragma once

#include "guard/redis/resp.h"

typedef enum {
    ROLE_NONE,
    ROLE_OWN, /* the guard has sent it for itself */

    /* These work before a login, and so without the server's table. */
    ROLE_AUTH,
    ROLE_HELLO,
    ROLE_RESET,
    ROLE_QUIT,

    /* These change what the replies after them mean. */
    ROLE_SELECT,
    ROLE_MULTI,
    ROLE_EXEC,
    ROLE_DISCARD,
    ROLE_MONITOR,
    ROLE_SUBSCRIBE,
    ROLE_UNSUBSCRIBE,

    /* The replies to these are filtered. */
    ROLE_KEYS,
    ROLE_SCAN,
    ROLE_CONFIG_GET,

    /* What these do depends on their arguments. */
    ROLE_SORT,
    ROLE_GEORADIUS,
    ROLE_BITFIELD,
    ROLE_COPY,
    ROLE_PUBLISH,
    ROLE_TRACKING,
} Role;

enum {
    TRAIT_HARMLESS =
        1 << 0,           /* it changes nothing beyond its connection, and reaches no other key */
    TRAIT_READS = 1 << 1, /* it changes nothing, but may reach any key */
    TRAIT_ADMIN = 1 << 2,
    TRAIT_NEVER = 1 << 3,          /* it replicates, or leaves the protocol */
    TRAIT_ANY_DATABASE = 1 << 4,   /* it reaches beyond the one that is selected */
    TRAIT_TAKES_PASSWORD = 1 << 5, /* so its arguments are never recorded */
    TRAIT_SHOWS_PASSWORD = 1 << 6, /* or its hash */
};

typedef enum {
    SUBSCRIPTION_CHANNEL,
    SUBSCRIPTION_PATTERN,
    SUBSCRIPTION_SHARD,
    SUBSCRIPTION_KINDS,
} SubscriptionKind;

typedef struct {
    const char *name;
    const char *subcommand; /* or NULL */
    unsigned traits;
    Role role;
    SubscriptionKind subscription;
} KnownCommand;

/* All zero for a command of which the server says enough. */
const KnownCommand *known_command(Words words);
