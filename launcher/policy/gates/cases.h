/* Calls with the answers expected of the gates, as a team keeps them in a YAML file. */
#pragma once

#include "policy/gates/admission.h"

typedef struct {
    int line;
    const char *name;
    Request request;
    const char *stage; /* that its session is put in first; or NULL */
    uint64_t times;
    uint64_t after_ms;
    bool tool_fails;
    bool is_approved;     /* a person agrees whenever it asks */
    const char *expected; /* a reason or a status */
} Case;
typedef LIST(Case) Cases;

/* They live in the problems' arena, and are of use only where no problem is added. */
Cases cases_parse(Bytes text, const Manifest *manifest, Problems *problems);

/* Makes the call `times` times, on a store in memory, and starts no tool. `outcome` is the last
 * one's, and its reason is REASON_OK where the tool would run. */
void case_dry_run(const Case *test, Caller caller, const Manifest *manifest, Store *store,
                  SqlReader sql_reader, Error *outcome);
