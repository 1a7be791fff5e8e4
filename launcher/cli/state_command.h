/* What the commands that look at the gates' state, or change it, share. */
#pragma once

#include "cli/commands.h"
#include "state/store.h"

typedef struct {
    const Arguments *arguments;
    Store store;
    Manifest manifest; /* where the command loads it */
    Error error;
} StateCommand;

/* Begins the command's one transaction. Free it even after a failure. */
bool command_open(StateCommand *command, Arena *arena, const Arguments *arguments, StoreMode mode);
void command_free(StateCommand *command);
/* Takes the record, and commits once that is in the journal, so that no change goes unrecorded. */
bool command_commit(StateCommand *command, json_t *record);
/* Who decides and why, from --by and --reason. */
json_t *options_decision(Arena *arena, const Arguments *arguments);

/* Prints the error: the store's, if that has failed. A denial is a finding. */
int command_fail(StateCommand *command);
/* Takes the object. Prints it with --json, and else the line. */
int command_report(const StateCommand *command, json_t *object, const char *format, ...) PRINTF(3);

/* clang-format off */
#define OPTIONS_DECISION \
    {"by", "NAME", "who decides; the real user ID is recorded too", "USER"}, \
    {"reason", "TEXT", "why, for the record"}
/* clang-format on */
