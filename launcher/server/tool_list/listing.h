/* The tools that one caller is offered, in the form that it asks for. */
#pragma once

#include "call/host.h"
#include "output/call_output.h"
#include "server/tool_list/formats.h"

#define LONGEST_TASK (16 * KIB)

typedef struct {
    ListingForm form;
    const char *task;   /* or NULL, for all in the manifest's order */
    bool only_runnable; /* leaves out those without a `command` */
    bool has_builtins;  /* after the others, whatever the task */
} Listing;

/* Uses nothing up. The host has its manifest loaded. Of the request, the names and the token count.
 */
bool listing_print(const Host *host, Caller caller, const Request *request, Listing listing,
                   CallOutput *printed, Error *error);
