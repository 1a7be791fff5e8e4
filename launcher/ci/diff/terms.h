/* A manifest as a flat list of what it grants and what it demands, so that two can be compared by
 * one rule: a gain is a grant that the old one does not cover, or a demand that the new one does
 * not.
 */
#pragma once

#include "policy/manifest/manifest.h"

/* What makes one term cover another of the same aspect. */
typedef enum {
    SHAPE_TEXT,    /* the same text */
    SHAPE_AT_MOST, /* a number that is no higher */
    SHAPE_AT_LEAST,
    SHAPE_RATE,
    SHAPE_PATH,  /* the same path, or one above it */
    SHAPE_FIELD, /* the same, with dots, and a mask that is no weaker */
    SHAPE_ENDPOINT,
    SHAPE_AMONG,  /* a list with nothing more */
    SHAPE_FIELDS, /* the same, where an item covers the fields beneath it */
    SHAPE_SCHEMA,
    SHAPE_LISTS, /* of all the databases that a tool reaches */
    SHAPE_RULE,  /* an agent's rule that matches no less, with a number that is no higher */
} Shape;

typedef struct {
    bool is_demand;
    const char *aspect; /* how a sentence on it starts: "may write" */
    Shape shape;
    const char *text; /* how that goes on */
    int line;
    uint64_t number;
    uint64_t window_ms;
    Texts items;          /* of a quota: the other tools that share it; of a path: its exceptions */
    const void *detail;   /* an Endpoint, an AgentRule, a Schema's root, or the lists */
    const char *requires; /* a tool that the other side's agent must have for it to count */
    bool is_implied;      /* by another, and so only there to cover */
} Term;

typedef struct {
    const char *kind; /* manifest, server, tool, agent or stage */
    const char *name;
    int line;
    LIST(Term) terms;
} Entity;
typedef LIST(Entity) Entities;

typedef struct {
    Arena *arena;
    const Manifest *manifest;
    Entity *entity;
} Collector;

#define MAY_CALL "may call"

void add_term(const Collector *collector, Term term);
void grant(const Collector *collector, const char *aspect, const char *text, int line);
void demand(const Collector *collector, const char *aspect, const char *text, int line);
void demand_each(const Collector *collector, const char *aspect, Texts texts);
/* These add nothing for a value that is left out. */
void demand_amount(const Collector *collector, const char *aspect, Shape shape, Unit unit,
                   Amount amount);
void demand_among(const Collector *collector, const char *aspect, Texts items);
void demand_rates(const Collector *collector, const char *aspect, Rates rates);
/* With ~/, $CWD and $SCRATCH as they are. */
const char *path_for(const Collector *collector, const char *typed);
/* As a JSON list. */
const char *listed(Arena *arena, Texts texts);
