/* The gates decide whether a call may run at all. They start no tool. docs/reference/gates.md gives
 * their order. */
#pragma once

#include "policy/gates/checks.h"

/* The gates that use nothing up. What they find goes into the plan. */
bool gates_screen(Admission *admission, Error *error);
/* Once there is a plan: the gates that count, in one transaction with what the call uses up. */
bool gates_admit(Admission *admission, Error *error);
/* Only those that find out who calls, in place of both. */
bool gates_identify(Admission *admission, Error *error);

typedef struct {
    const Tool *tool;
    bool needs_approval; /* whatever its arguments */
    double score;        /* for a task, once it is ranked */
    bool is_builtin;
} AvailableTool;
typedef LIST(AvailableTool) AvailableTools;

/* The tools that this caller could call with the right arguments. `refusal` gets why the last of
 * the others is not among them. */
AvailableTools gates_available_tools(const Admission *admission, Error *refusal);
/* The same for the one tool of `entry`. */
bool gates_offer(const Admission *admission, AvailableTool *entry, Error *error);
