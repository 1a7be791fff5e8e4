/* Passes plain output on while the tool runs. Each instalment goes through the same rules as a
 * whole output does, and the last is the call's reply. */
#pragma once

#include "call/parts.h"

/* Once the tool's processes are made, and before they are supervised. */
void flow_begin(Call *call);
/* For Supervision.pass_output. */
bool flow_advance(void *call, int *wait_ms);
/* Takes all that has not gone on, and puts that through the tool's rules. */
void flow_end(Call *call);

/* reply.c: takes the reply's bodies through the tool's rules, as the next part of its output. */
void apply_rules(Call *call, bool is_text);
/* sizes.c */
bool has_size_limit(const Call *call);
/* Whether `max_response_payload` is among the tool's rules for this call. */
bool cuts_to_payload(const Call *call);
/* Whether the caller gets the bytes themselves, and no JSON around them. */
bool is_plain(const Call *call);
/* Whether so much standard error leaves the output its due of the limits that they share. */
bool errors_leave_room(const Call *call, uint64_t size);
/* Cuts to what the session has room for, and counts that. */
void draw_for_session(Call *call);
