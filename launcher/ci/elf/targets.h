/* What a call of a target comes to, given its arguments. */
#pragma once

#include "base/text.h"
#include "ci/elf/callees.h"
#include "ci/elf/flow.h"
#include "policy/yaml/settings.h"

/* Something of interest that code can call: an import, a named function, or a wrapper, which hands
 * its own parameter on as the argument that decides. */
typedef struct {
    uint64_t address;
    const Callee *callee;
    const char *name;
    ArgumentRegisters argument_registers;
    enum {
        TARGET_IMPORT,
        TARGET_POINTER, /* an import that lies in data */
        TARGET_FUNCTION,
        TARGET_WRAPPER,
    } kind;
    uint64_t inner_site;      /* of a wrapper */
    const ValueSet *supplied; /* by a wrapper itself, for the arguments that have no place */
    bool is_called;
} Target;

/* A target stays in place while the list grows. */
typedef struct {
    Target *to;
} TargetRef;

typedef struct {
    Image *image;
    const Machine *machine;
    ArgumentRegisters parameters;
    LIST(TargetRef) targets;
    json_t *targets_at; /* from addresses to lists of indexes */
    json_t *sites_at;   /* the same for the sites */
    Sites sites;
} Search;

/* Adds the imports and functions that have a callee, or are denied. */
void targets_gather(Search *search, Texts denied_symbols);
/* The indexes of those at an address; NULL for none. */
const json_t *targets_at(const Search *search, uint64_t address);
/* Makes those at `address` reachable at `stub` too. */
void targets_alias(Search *search, uint64_t stub, uint64_t address);
/* Adds the sites that a call comes to, and may make a wrapper of the function that it is in. */
void targets_judge(Search *search, Target *target, const Step *step, const ValueSet *registers);
/* Adds a site for each that may be called in a way that was not seen. */
void targets_add_uncalled(Search *search);
