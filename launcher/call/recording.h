/* Puts the call on record. */
#pragma once

#include "call/context.h"

void open_journal(Call *call);
bool journal_works(const Call *call, Error *error);
/* Takes the record. */
bool append(Call *call, json_t *record, bool may_sync);
bool append_event(void *call, EventKind kind, const Event *event);
bool record_the_start(Call *call, Error *error);
/* Returns whether the journal has all that it needs of the call. */
bool record_the_end(Call *call);
