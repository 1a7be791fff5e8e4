/* The tools that Reach has itself, by which a model asks for what it lacks. None approves anything.
 * A manifest's tool of the same name comes first. */
#pragma once

#include "policy/gates/gate.h"

/* The journal's `gate`, where one of them refuses. */
#define GATE_BUILTIN "builtin"

extern const char *const BUILTIN_NAMES[BUILTIN_COUNT];

/* BUILTIN_COUNT where the manifest has none of that name in use. */
Builtin builtin_named(const Manifest *manifest, const char *name);
/* Whether this caller, who is identified, may call it now with these arguments. */
bool builtin_admits(const Admission *admission, Builtin builtin, Error *error);
/* Those that are of use to this caller now. */
AvailableTools builtins_available(const Admission *admission);
