/* A list of tools, and its forms for a person, a program and a prompt. */
#pragma once

#include "base/buffer.h"
#include "policy/gates/gate.h"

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
    const Manifest *manifest;
    AvailableTools tools;
    bool is_ranked;
    const char *progress; /* of the session, for a prompt; or NULL */
    bool waives_requests; /* for every tool, by the server's --allow-missing */
} ToolList;

/* False, with nothing printed, for a form that is an API's. */
bool tool_list_print(const ToolList *list, ListingForm form, Buffer *output);
