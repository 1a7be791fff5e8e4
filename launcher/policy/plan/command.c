/* The argument vector: the caller's as it is, or the manifest's with its places filled. */
#include "base/value.h"
#include "policy/manifest/places.h"
#include "policy/plan/planner.h"

static const json_t *value_for(const json_t *arguments, Place place, size_t item)
{
    const json_t *value = json_object_get(arguments, place.name);
    return json_is_array(value) ? json_array_get(value, item) : value;
}

static bool add_filled(Planner *planner, const char *text, int line, size_t item, Error *error)
{
    const char *rest = text;
    Arena *arena = planner->arena;
    Redacted made = {"", ""};
    for (Place place; (place = place_next(arena, planner->tool, rest)).start; rest = place.end) {
        const json_t *value = value_for(planner->input->arguments, place, item);
        const json_t *shown = value_for(planner->input->shown_arguments, place, item) ?: value;
        int before = (int)(place.start - rest);
        if (json_is_string(value) && strlen(json_string_value(value)) != json_string_length(value))
            return fail_at(
                error, REASON_SCHEMA_MISMATCH, line,
                "the argument `%s` holds a NUL, which no command line can carry; remove it",
                place.name);
        made = (Redacted){arena_format(arena, "%s%.*s%s", made.element, before, rest,
                                       value_spelling(arena, value)),
                          arena_format(arena, "%s%.*s%s", made.shown, before, rest,
                                       value_spelling(arena, shown))};
    }
    made = (Redacted){arena_format(arena, "%s%s", made.element, rest),
                      arena_format(arena, "%s%s", made.shown, rest)};
    if (*made.element == '-' && *text != '-' && !strings_contain(planner->plan->argv, "--"))
        return fail_at(
            error, REASON_SCHEMA_MISMATCH, line,
            "the argument `%s` starts with `-`, and the tool would take it for an option; "
            "send another value, or in `command` put `--` before its placeholder, or write "
            "`--option={name}`",
            place_next(arena, planner->tool, text).name);
    list_add(arena, &planner->plan->argv, made.element);
    list_add(arena, &planner->plan->callers_words, made.element);
    if (!equal(made.element, made.shown))
        list_add(arena, &planner->redacted, made);
    return true;
}

/* Adds the elements that `text` stands for: none if a value is absent, and one for each item of a
 * list. */
static bool fill(Planner *planner, const char *text, int line, Error *error)
{
    Arena *arena = planner->arena;
    const Tool *tool = planner->tool;
    const json_t *list = NULL;
    for (Place place = {.end = text}; (place = place_next(arena, tool, place.end)).start;) {
        const json_t *value = json_object_get(planner->input->arguments, place.name);
        if (!value || json_is_null(value))
            return true;
        if (json_is_array(value) && list && list != value)
            return fail_at(error, REASON_SCHEMA_MISMATCH, line,
                           "two lists would fill `%s`; send one value for `%s`", text, place.name);
        list = json_is_array(value) ? value : list;
    }
    for (size_t item = 0; item < (list ? json_array_size(list) : 1); item++)
        if (!add_filled(planner, text, line, item, error))
            return false;
    return true;
}

static bool looks_like_file(const char *text)
{
    return strchr(text, '/') || (*text && strchr(text + 1, '.'));
}

static bool is_seen_from_cwd(const Planner *planner, const char *text, const Resolved *file)
{
    return planner->plan->cwd &&
           equal(plan_resolve(planner, path_join(planner->arena, planner->plan->cwd, text)).path,
                 file->path);
}

/* A file that the command names is granted, unless it is withheld. Where the tool starts in another
 * folder it gets the full path, but a plain word stays a word whatever files there are. */
static bool add_literal(Planner *planner, const Text *element, const char *text, Error *error)
{
    Strings places = command_files(planner, planner->tool, element);
    const char *file = first_file(places);
    if (element == planner->tool->run.command.items) {
        text = places.count && (strchr(text, '/') || planner->tool->served.is_remote)
                   ? file ?: places.items[places.count - 1]
                   : text;
    } else if (file) {
        Resolved target = plan_resolve(planner, file);
        bool is_seen = is_seen_from_cwd(planner, text, &target);
        if (is_seen || looks_like_file(text)) {
            if (!check_links(planner, *element, &target, error))
                return false;
            if (!is_withheld(planner, target.path))
                add_grant(planner, &target,
                          (Grant){.rights = RIGHT_READ,
                                  .origin = ORIGIN_COMMAND,
                                  .why = "named by its command",
                                  .line = element->line});
            list_add(planner->arena, &planner->plan->code_paths, file);
            text = is_seen ? text : file;
        }
    }
    list_add(planner->arena, &planner->plan->argv, text);
    return true;
}

/* An argument of that very name shows that the braces were meant as a place. */
static bool check_undeclared_place(const Planner *planner, const json_t *arguments,
                                   const Text *element, Error *error)
{
    const Tool *tool = planner->tool;
    for (Place place = {.end = element->text};
         (place = place_next_undeclared(planner->arena, tool, place.end)).start;)
        if (json_object_get(arguments, place.name) && !tool->run.stdin_mode.line &&
            element_is_plain(tool, element->text))
            return fail_at(
                error, REASON_MANIFEST_INVALID, element->line,
                "`{%s}` is no property of `input_schema`, so it would reach the tool as "
                "text; declare it there. If it is meant as text, give the tool `stdin: args`",
                place.name);
    return true;
}

static bool fill_command(Planner *planner, Error *error)
{
    const json_t *arguments = planner->input->arguments;
    for_each(element, planner->tool->run.command) {
        const char *text;
        if (!expand_prefix(planner, *element, &text, error) ||
            !check_undeclared_place(planner, arguments, element, error))
            return false;
        bool is_literal = !place_next(planner->arena, planner->tool, element->text).start;
        if (!is_literal && element == planner->tool->run.command.items)
            return fail_at(error, REASON_MANIFEST_INVALID, element->line,
                           "an argument would choose the program in `%s`, and a value never grants "
                           "anything; name the program, as in [env, \"%s\"]",
                           text, text);
        if (!is_literal && !arguments)
            list_add(planner->arena, &planner->plan->argv, text);
        else if (!(is_literal ? add_literal(planner, element, text, error)
                              : fill(planner, text, element->line, error)))
            return false;
    }
    return true;
}

static bool is_manifests_command(const Planner *planner, Strings given)
{
    Texts declared = planner->tool->run.command;
    for (size_t i = 0; i < given.count && i < planner->plan->argv.count; i++)
        if (!equal(given.items[i], planner->plan->argv.items[i]) &&
            !(i < declared.count && equal(given.items[i], declared.items[i].text)))
            return false;
    return given.count == planner->plan->argv.count;
}

/* The sidecar's caller chooses a command only where that gains it nothing. */
static bool suits_sidecar(const Planner *planner, Strings given, Error *error)
{
    const Tool *tool = planner->tool;
    if (tool->run.command.count)
        return is_manifests_command(planner, given) ||
               fail_at(
                   error, REASON_COMMAND_MISMATCH, tool->run.command.line,
                   "through the sidecar, %s runs only its own `command`; leave out `-- COMMAND`",
                   tool->name.text);
    for_each(secret, tool->run.secrets)
        if (!secret->is_guards && !tool->run.sha256.text)
            return fail_at(error, REASON_COMMAND_MISMATCH, secret->line,
                           "a command of the caller's choice could reveal the secrets of %s; give "
                           "that tool a `command`",
                           tool->name.text);
    return true;
}

bool plan_command(Planner *planner, Error *error)
{
    Plan *plan = planner->plan;
    const Strings asked = planner->input->request.command;
    const Strings given = planner->input->request.sidecar.socket && planner->tool->run.command.count
                              ? (Strings){0}
                              : asked;
    if (asked.count && tool_is_served(planner->tool))
        return fail_at(error, REASON_COMMAND_MISMATCH, planner->tool->served.server.line,
                       "%s is a tool of the server %s; leave out `-- COMMAND`, and give --args",
                       planner->tool->name.text, planner->tool->served.server.text);
    for_each(argument, given)
        list_add(planner->arena, &plan->argv, *argument);
    plan->callers_words = given.count ? plan->argv : plan->callers_words;
    if (!given.count && !fill_command(planner, error))
        return false;
    if (planner->input->request.sidecar.socket && asked.count &&
        !suits_sidecar(planner, asked, error))
        return false;
    if (!plan->argv.count)
        return !planner->input->arguments ||
               fail_at(error, REASON_USAGE, planner->tool->line,
                       "%s has no `command` in the manifest; give one after `--`, as in "
                       "`reach-exec --tool %s -- ls`",
                       planner->tool->name.text, planner->tool->name.text);

    const char *name = plan->argv.items[0];
    /* The caller's ./tool is the caller's, wherever the manifest has the tool start. */
    if (given.count && strchr(name, '/') && *name != '/' && planner->tool->run.cwd.text) {
        const char *here = plan_resolve(planner, "/proc/self/cwd").path;
        name = plan->argv.items[0] = path_join(planner->arena, here, name);
    }
    plan->program = plan->executable = *name ? find_program(planner, name) : NULL;
    if (plan->program && strchr(name, '/'))
        plan->executable = name;
    return true;
}
