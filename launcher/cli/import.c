/* reach import mcp */
#include "ci/import/import.h"
#include "base/path.h"
#include "ci/import/secrets.h"
#include "ci/import/yaml_text.h"
#include "cli/call_options.h"
#include "cli/commands.h"

static bool check_chosen(const Import *import, Strings chosen, Error *error)
{
    const char *names = "";
    const char *name;
    json_t *entry;
    json_object_foreach(import->client.servers, name, entry)
        names = arena_join(import->arena, names, ", ", name);
    for_each(each, chosen)
        if (!json_object_get(import->client.servers, *each))
            return fail(error, REASON_USAGE, "%s has no server `%.200s`; it has: %s",
                        import->client.path, *each, names);
    return true;
}

static bool read_paths(Arena *arena, const Arguments *arguments, const char *option, Strings *paths,
                       Error *error)
{
    *paths = option_values(arena, arguments, option);
    for_each(path, *paths) {
        if (access(*path, F_OK) < 0)
            return fail(error, REASON_USAGE, "--%s %s: %m; correct it", option, *path);
        *path = path_real(arena, *path);
    }
    return true;
}

/* Where there is none, the import starts one. */
static bool find_manifest(Import *import, Error *error)
{
    if (!manifest_locate(import->host.manifest_path, &import->path, error) && import->path)
        return false;
    import->path = import->path ?: MANIFEST_NAME;
    return true;
}

static void print_server(FILE *stream, const Import *import, const Draft *draft)
{
    size_t count = 0;
    size_t waiting = 0;
    size_t index;
    const json_t *tool;
    json_array_foreach(json_object_get(import->entries, "tools"), index, tool)
        if (equal(json_text_at(tool, "server"), draft->name)) {
            count++;
            waiting += json_flag_at(tool, "require_approval");
        }
    print_line(stream, "%s: %zu tool%s, %zu with approval", draft->client_name, count,
               count == 1 ? "" : "s", waiting);
    for_each(note, draft->notes)
        print_line(stream, "  %s", *note);
}

static void print_report(FILE *stream, const Import *import, bool is_written)
{
    const char *names = "";
    size_t secrets = 0;
    for_each(draft, import->drafts) {
        print_server(stream, import, draft);
        names = arena_join(import->arena, names, ", ", draft->client_name);
        secrets += json_object_size(draft->kept);
    }
    for_each(server, import->left_out) {
        char *lines = arena_copy(import->arena, server->why);
        FILE *to = server->has_failed ? stderr : stream;
        print_line(to, "%s: left out: %s", server->name, strsep(&lines, "\n"));
        while (lines)
            print_line(to, "  | %s", strsep(&lines, "\n"));
        if (strstr(server->why, "was refused /"))
            print_line(to, "  to grant a path, import it again with --read PATH or --exec PATH");
    }
    if (!import->drafts.count)
        return;
    fputc('\n', stream);
    print_line(stream,
               is_written ? "Wrote %s and its lock%s."
                          : "Nothing is written yet. --write adds this to %s and its lock%s.",
               import->path, secrets ? ", with the tokens in " SECRETS_FOLDER " beside them" : "");
    if (import->manifest.agents.count)
        print_line(stream, "An agent gets the new tools once its `allow` names them.");
    print_line(stream, "In %s, replace %s with this entry:", import->client.path, names);
    SCOPED_JSON json_t *entry = import_client_entry(import);
    SCOPED_MEMORY char *text = allocated(json_dumps(entry, JSON_INDENT(2) | JSON_ENSURE_ASCII));
    fprintf(stream, "\n%s\n", text);
}

static json_t *report_json(const Import *import, bool is_written)
{
    json_t *imported = json_array();
    json_t *left_out = json_array();
    for_each(draft, import->drafts)
        json_array_append_new(imported,
                              json_pack("{ss ss so}", "name", draft->client_name, "server",
                                        draft->name, "notes", json_names(draft->notes)));
    for_each(server, import->left_out)
        json_array_append_new(left_out,
                              json_pack("{ss sb so}", "name", server->name, "failed",
                                        server->has_failed, "why", json_name(server->why)));
    return json_pack("{so sb so so sO so}", "manifest", json_name(import->path), "written",
                     is_written, "imported", imported, "left_out", left_out, "entries",
                     import->entries, "client", import_client_entry(import));
}

/* Such as for a schema that Reach cannot apply. */
static void print_warnings(Arena *arena, const char *path)
{
    SCOPED(manifest_free) Manifest manifest = {0};
    if (load_path_or_complain(path, &manifest))
        for_each(tool, manifest.tools)
            if (tool->served.fault)
                print_line(stderr, "%s: warning: each call of %s is refused: %s",
                           manifest_rule(arena, &manifest, tool->line), tool->name.text,
                           tool->served.fault);
}

/* Without --write the output is a manifest, which can be saved as it is. */
static int run(Arena *arena, const Arguments *arguments)
{
    SCOPED(import_free) Import import = {arena};
    SCOPED(buffer_free) Buffer text = {0};
    Strings chosen = option_values(arena, arguments, "server");
    Error error;
    if (!options_read_host(arena, arguments, &import.host, &error) ||
        !client_file_read(arena, arguments->operands.items[0], &import.client, &error) ||
        !read_paths(arena, arguments, "read", &import.extra.read, &error) ||
        !read_paths(arena, arguments, "exec", &import.extra.exec, &error) ||
        !check_chosen(&import, chosen, &error) || !find_manifest(&import, &error))
        return trouble(&error);
    struct stat status;
    bool exists =
        stat(import.path, &status) == 0 && status.st_size; /* a shell's > makes it empty */
    if (exists && !load_path_or_complain(import.path, &import.manifest))
        return STATUS_TROUBLE;
    import_draft(&import, chosen);
    bool writes = option_value(arguments, "write") && import.drafts.count;
    if (writes ? !import_write(&import, &error) : !manifest_text_add(&text, import.entries, &error))
        return trouble(&error);
    if (writes)
        print_warnings(arena, import.path);
    if (option_value(arguments, "json")) {
        print_json(report_json(&import, writes));
    } else {
        fputs(import.drafts.count ? buffer_text(&text) : "", stdout);
        fflush(stdout);
        print_report(option_value(arguments, "write") ? stdout : stderr, &import, writes);
    }
    for_each(server, import.left_out)
        if (server->has_failed)
            return STATUS_FINDINGS;
    return STATUS_FINE;
}

const Command COMMAND_IMPORT_MCP = {
    "import mcp",
    {"reach import mcp CONFIG",
     "Drafts entries for the MCP servers in a client's file.\nIt starts each one confined, and "
     "prints the entry that replaces them in the client.\nThe exit status is 1 where a server "
     "could "
     "not be imported.",
     "reach import mcp .mcp.json --write",
     (const Option[]){{"write", NULL, "add them to the manifest and its lock, and save the tokens"},
                      {"server", "NAME", "only this server", .repeats = true},
                      {"read", "PATH", "let the servers also read this", .repeats = true},
                      {"exec", "PATH", "let the servers also read and run this", .repeats = true},
                      OPTION_MANIFEST,
                      OPTIONS_HOST,
                      OPTION_JSON,
                      {0}}},
    1,
    run,
};
