/* The tools that one caller is offered, in the form that it asks for. */
#pragma once

#include "call/host.h"
#include "output/printout.h"

#define LONGEST_TASK (16 * KIB)

typedef enum {
    LISTING_TEXT,
    LISTING_JSON,
    LISTING_OPENAI,
    LISTING_RESPONSES,
    LISTING_ANTHROPIC,
    LISTING_GEMINI,
    LISTING_MCP,
    LISTING_PROMPT,
} ListingForm;

extern const Word LISTING_WORDS[];

typedef struct {
    ListingForm form;
    const char *task;   /* or NULL, for all in the manifest's order */
    bool only_runnable; /* leaves out those without a `command` */
} Listing;

/* Uses nothing up. The host has its manifest loaded. Of the request, the names and the token count.
 */
bool listing_print(const Host *host, Caller caller, const Request *request, Listing listing,
                   Printout *printout, Error *error);
