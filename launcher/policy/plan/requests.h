/* What a plan allows on a guarded connection. These functions are pure, and the guard and `reach
 * why` both ask them. */
#pragma once

#include "policy/manifest/sql_names.h"
#include "policy/plan/decide.h"

#define STAND_IN "reach-stand-in-"

/* The target that stands for a server: postgres://db:5432. A socket's path is escaped. */
const char *route_target(Arena *arena, const Route *route, const Peer *peer);
/* What the tool finds in the variable of a source's secret. */
const char *stand_in_for(Arena *arena, const Plan *plan, const char *secret_name);
/* "the data source shop", or what stands in its place. */
const char *route_owner(Arena *arena, const Route *route);

/* For two sources in one database: what either allows, less what either denies. */
RequestRules rules_merge(Arena *arena, RequestRules first, const RequestRules *second);

/* Each returns the entry that names the thing, or NULL. A NULL schema is one that is not known. */
const Text *rules_deny_table(const RequestRules *rules, const char *schema, const char *table);
const Text *rules_deny_column(const RequestRules *rules, const char *schema, const char *table,
                              const char *column);
/* An entry without a schema counts only for what `is_in_path`, the account's usual search path. */
const Text *list_names(Texts allowed, const char *schema, const char *name, bool is_in_path);
const Text *rules_allow_setting(const RequestRules *rules, const char *name);
/* True too where there is no `allow_keys`. */
bool rules_allow_key(const RequestRules *rules, const char *key, size_t size);
