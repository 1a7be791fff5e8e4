/* The rules that span several keys: defaults, contradictions and names that refer to nothing. */
#pragma once

#include "base/text.h"
#include "policy/manifest/model.h"

typedef struct {
    const char *kind;
    const char *home; /* where one is declared */
    Texts names;
} Namespace;

typedef struct {
    Namespace sources;
    Namespace tools;
    Namespace groups;
    Namespace servers;
} DeclaredNames;

void check_manifest(Manifest *manifest);

/* Its parts, a file for each, and what they share. */
Spelling nearest_name(Texts names, const char *typed);
void check_names(Manifest *manifest, Texts names, const Namespace *known);
/* `earlier_line` is that of another record with the name, or 0. */
void check_unique(Manifest *manifest, const char *kind, int line, Text name, int earlier_line);
void require_key(Manifest *manifest, int line, bool is_there, const char *what, const char *key);
/* check_servers.c, in this order. A tool has its level by then. */
void check_server(Manifest *manifest, const DeclaredNames *known, McpServer *server);
void adopt_server(Manifest *manifest, const Namespace *servers, Tool *tool);
void share_server(Manifest *manifest, const McpServer *server);
void check_requests(Manifest *manifest);
void check_data(Manifest *manifest);
/* views.c: replaces each tool's own view by the one that holds for it. */
void derive_views(Manifest *manifest);
void check_rules(Manifest *manifest, const DeclaredNames *known);
void check_audit(Manifest *manifest, const DeclaredNames *known);
void check_idle_rules(Manifest *manifest);
