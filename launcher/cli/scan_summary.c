#include "cli/scan_summary.h"

#include "base/path.h"
#include "cli/commands.h"

size_t report_count(const Report *report, const char *status)
{
    size_t count = 0;
    size_t index;
    const json_t *tool;
    json_array_foreach(report->tools, index, tool)
        count += equal(json_text_at(tool, "status"), status);
    return count;
}

int report_status(const Report *report)
{
    if (report_count(report, "unscanned") && !report->allows_unscanned)
        return STATUS_TROUBLE;
    return report_count(report, "failed") ? STATUS_FINDINGS : STATUS_FINE;
}

/* NULL outside any. */
static const char *repository_of(Arena *arena, const char *folder)
{
    for (const char *at = folder; !equal(at, "/"); at = path_parent(arena, at))
        if (access(path_join(arena, at, ".git"), F_OK) == 0)
            return at;
    return NULL;
}

const char *report_root(const Report *report)
{
    Arena *arena = report->arena;
    const char *manifest = path_real(arena, report->manifest->file);
    const char *here = path_real(arena, ".");
    const char *folder = path_parent(arena, manifest);
    const char *roots[] = {repository_of(arena, here), repository_of(arena, folder), here};
    for (size_t i = 0; i < COUNT(roots); i++)
        if (roots[i] && path_below(manifest, roots[i]))
            return roots[i];
    return folder;
}

const char *report_path(Arena *arena, const char *root, const char *path)
{
    path = path_real(arena, path);
    return path_below(path, root) ? path + strlen(root) + !equal(root, "/") : path;
}

const char *finding_text(Arena *arena, const json_t *finding)
{
    static const char *const PLACES[][2] = {
        {"function", "in "}, {"address", "at "}, {"file", "of "}, {"source_file", "from "}};
    const char *where = json_object_get(finding, "reach_id") && json_object_get(finding, "file")
                            ? arena_format(arena, "in %s", json_text_at(finding, "call"))
                            : "";
    for (size_t i = 0; i < COUNT(PLACES); i++)
        if (*json_text_at(finding, PLACES[i][0]))
            where = arena_join(
                arena, where, " ",
                arena_format(arena, "%s%s", PLACES[i][1], json_text_at(finding, PLACES[i][0])));
    json_int_t line = json_integer_value(json_object_get(finding, "source_line"));
    json_int_t others = json_integer_value(json_object_get(finding, "count")) - 1;
    return arena_format(arena, "%s%s%s%s%s", json_text_at(finding, "message"), *where ? "; " : "",
                        where, line ? arena_format(arena, ":%lld", line) : "",
                        others > 0 ? arena_format(arena, " (and %lld more)", others) : "");
}

static bool is_library_note(const json_t *finding)
{
    return json_object_get(finding, "library") && !json_flag_at(finding, "fails") &&
           !json_object_get(finding, "accepted");
}

/* A library has dozens of them, and every tool that links it has the same. */
static void add_library_notes(Arena *arena, const json_t *findings, Strings *lines)
{
    SCOPED_JSON json_t *libraries = json_object();
    size_t index;
    const char *file;
    json_t *item;
    json_array_foreach(findings, index, item) {
        file = json_text_at(item, "file");
        if (is_library_note(item))
            json_object_set_new(libraries, file,
                                json_string(arena_join(arena, json_text_at(libraries, file), ", ",
                                                       json_text_at(item, "call"))));
    }
    json_object_foreach(libraries, file, item)
        list_add(arena, lines,
                 arena_format(arena,
                              "possible: the library %s calls %s; --fail-on possible says where",
                              file, json_string_value(item)));
}

Strings tool_lines(Arena *arena, const json_t *tool)
{
    Strings lines = {0};
    size_t index;
    const json_t *item;
    json_array_foreach(json_object_get(tool, "findings"), index, item) {
        const char *accepted = json_text_at(item, "accepted");
        if (is_library_note(item))
            continue;
        list_add(
            arena, &lines,
            arena_format(arena, "%s: %s", json_text_at(item, "grade"), finding_text(arena, item)));
        list_add(arena, &lines,
                 arena_format(arena, "  %s: %s", *accepted ? "accepted" : "to settle it",
                              *accepted ? accepted : json_text_at(item, "remedy")));
    }
    add_library_notes(arena, json_object_get(tool, "findings"), &lines);
    json_array_foreach(json_object_get(tool, "not_analysed"), index, item)
        list_add(arena, &lines, arena_format(arena, "not analysed: %s", json_string_value(item)));
    return lines;
}
