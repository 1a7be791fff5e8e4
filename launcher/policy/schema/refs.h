/* What each `$ref` of one schema leads to. For load.c alone. */
#pragma once

#include "policy/schema/rules.h"

/* What `#` stands for: the whole schema, or the nearest part of it with an `$id`. */
typedef struct Resource {
    const struct Resource *earlier;
    const char *uri;
    Subschema *root;
    const json_t *json;
    LIST(Part) anchors;
} Resource;

typedef struct {
    Part *target;
    json_t *text;
    int line;
    const Resource *resource;
} Reference;

typedef struct {
    const Resource *resources; /* the latest */
    LIST(Reference) references;
} Links;

/* Adds a resource with this `$id` inside `outer`, which is NULL for the whole schema. */
Resource *links_add_resource(Arena *arena, Links *links, const Resource *outer, const char *id);
/* Fills in each target, and mends a pointer through a keyword that schema_upgrade() renamed. */
void links_resolve(Links *links, Problems *problems);
