/* Landlock: the kernel's own check of files and exec. */
#pragma once

#include "policy/plan/plan.h"

enum {
    LANDLOCK_LOWEST_ABI = 2 /* below it, no file can move between folders */
};

/* 0, with errno, where Landlock is missing or switched off. */
int landlock_abi(void);

typedef struct {
    int fd; /* -1 where there is no Landlock */
    uint64_t handled;
} Ruleset;

/* An `abi` of 0 gives a ruleset that does nothing. */
bool landlock_open(Ruleset *ruleset, int abi, Error *error);
/* From Linux 6.12 on, keeps this process and all that it starts from signalling, tracing or reading
 * any other, though that has the same user. */
bool landlock_set_apart(int abi, bool will_mount, Error *error);
/* The supervisor adds the host's files, while the keeper makes the private folders. */
bool landlock_grant_host(const Ruleset *ruleset, const Plan *plan, Error *error);
/* Adds those folders, and confines this process. */
bool landlock_confine(const Ruleset *ruleset, const Plan *plan, Error *error);
/* Leaves this thread one use of the file system: making a socket beneath `folder`. */
bool landlock_confine_to_socket(int abi, int folder);
