/* Takes alerts to one command or webhook, and keeps in the state folder how far it has come. */
#pragma once

#include "audit/journal/delivery.h"
#include "base/buffer.h"

typedef struct {
    Arena *arena;
    Strings command;     /* gets each alert on its standard input */
    const char *webhook; /* or this does */

    const char *path; /* of the memory; NULL until it is open */
    int folder;
    char *saved;
    Delivery delivery;
} Notifier;

/* Locks out another notifier of the same journal, manifest and destination, and fills `memory` with
 * what the last one saved. */
bool notifier_open(Notifier *notifier, const char *state_folder, const char *journal,
                   const char *manifest, json_t *memory, Error *error);
bool notifier_save(Notifier *notifier, const json_t *memory, Error *error);
bool notifier_deliver(Notifier *notifier, const json_t *alert, Error *error);
void notifier_free(Notifier *notifier);
