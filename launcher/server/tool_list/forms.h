/* A list of tools as a person, a program or a model's API takes it. */
#pragma once

#include "policy/gates/gate.h"
#include "server/tool_list/listing.h"

typedef struct {
    const Manifest *manifest;
    Offers offers;
    bool is_ranked;
    const char *progress; /* of the session, for a prompt; or NULL */
} Menu;

bool menu_print(const Menu *menu, ListingForm form, Printout *printout, Error *error);
