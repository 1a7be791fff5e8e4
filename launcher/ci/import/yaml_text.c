#include "ci/import/yaml_text.h"

#include <fnmatch.h>
#include <unistr.h>

#include "policy/yaml/tree.h"

#define STARTER "version: \"1.0\"\n"
#define PLAIN "@([a-zA-Z_/]|./|-?(-)[a-zA-Z])*([-a-zA-Z0-9_./@])"
#define NOT_TEXT "@(null|true|false|yes|no|on|off|y|n)"

enum {
    LONGEST_FLOW = 80
};

/* JSON's pairs of surrogates are not YAML. */
static const char *in_ascii(Arena *arena, const char *text)
{
    SCOPED(buffer_free) Buffer quoted = {0};
    ucs4_t code;
    for (const uint8_t *at = (const uint8_t *)text; (at = u8_next(&code, at));) {
        char escape[12];
        if (code >= ' ' && code <= '~' && code != '"' && code != '\\')
            snprintf(escape, sizeof escape, "%c", (int)code);
        else
            snprintf(escape, sizeof escape, code > 0xffff ? "\\U%08X" : "\\u%04X", code);
        buffer_add_text(&quoted, escape);
    }
    return arena_format(arena, "\"%s\"", buffer_text(&quoted));
}

static const char *scalar(Arena *arena, const json_t *value)
{
    const char *text = json_string_value(value);
    if (text && strlen(text) < PATH_MAX && fnmatch(PLAIN, text, FNM_EXTMATCH) == 0 &&
        fnmatch(NOT_TEXT, text, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
        return text;
    if (text && !equal(printable(arena, text), text))
        return in_ascii(arena, text);
    SCOPED_MEMORY char *quoted = json_line(value);
    return arena_copy(arena, quoted);
}

static void add_list(Arena *arena, Buffer *text, const json_t *list, int indent)
{
    const char *flow = "";
    size_t index;
    const json_t *item;
    json_array_foreach(list, index, item)
        flow =
            strlen(flow) > LONGEST_FLOW ? flow : arena_join(arena, flow, ", ", scalar(arena, item));
    if (strlen(flow) <= LONGEST_FLOW)
        return buffer_add_text(text, arena_format(arena, " [%s]\n", flow));
    buffer_add_text(text, "\n");
    json_array_foreach(list, index, item)
        buffer_add_text(text, arena_format(arena, "%*s  - %s\n", indent, "", scalar(arena, item)));
}

static void add_mapping(Arena *arena, Buffer *text, json_t *mapping, int indent, const char *lead)
{
    const char *key;
    json_t *value;
    json_object_foreach(mapping, key, value) {
        SCOPED_JSON json_t *name = json_string(key);
        buffer_add_text(text, arena_format(arena, "%*s%s:", indent, lead, scalar(arena, name)));
        lead = "";
        if (json_is_array(value))
            add_list(arena, text, value, indent);
        else if (!json_is_object(value))
            buffer_add_text(text, arena_format(arena, " %s\n", scalar(arena, value)));
        else {
            buffer_add_text(text, "\n");
            add_mapping(arena, text, value, indent + 2, "");
        }
    }
}

static const char *after_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line != '\0');
}

static int indent_of(const char *line)
{
    return (int)strspn(line, " ");
}

/* The line with a mapping's key, or NULL. */
static const char *line_of(const char *text, const Node *mapping, const char *key)
{
    if (!mapping)
        return NULL;
    for_each(entry, mapping->entries)
        if (entry->key && equal(entry->key->text, key)) {
            for (int line = 1; line < entry->key->line; line++)
                text = after_line(text);
            return text;
        }
    return NULL;
}

/* What is under a key. A list may start in the key's own column. */
typedef struct {
    const char *end;
    int indent;
} Block;

static Block block_under(const char *key)
{
    Block block = {after_line(key), indent_of(key) + 2};
    bool is_first = true;
    for (const char *line = block.end; *line; line = after_line(line)) {
        const char *start = line + indent_of(line);
        if (strchr("#\r\n", *start))
            continue;
        if (indent_of(line) < indent_of(key) + (*start != '-') || starts_with(line, "---"))
            break;
        block = (Block){after_line(line), is_first ? indent_of(line) : block.indent};
        is_first = false;
    }
    return block;
}

static void insert(Buffer *text, const char *at, const char *lines)
{
    Buffer whole = {0};
    const char *line_end = strstr(text->data, "\r\n") ? "\r\n" : "\n";
    buffer_add(&whole, text->data, (size_t)(at - text->data));
    if (at[-1] != '\n')
        buffer_add_text(&whole, line_end);
    for (; *lines; lines = after_line(lines)) {
        buffer_add(&whole, lines, strcspn(lines, "\n"));
        buffer_add_text(&whole, line_end);
    }
    buffer_add_text(&whole, at);
    buffer_move(text, &whole);
}

static const Node *tree_of(Arena *arena, const Buffer *text)
{
    return tree_parse(text->data, text->size, &(Problems){arena});
}

static void add_section(Arena *arena, Buffer *text, const char *key, const json_t *items)
{
    SCOPED(buffer_free) Buffer lines = {0};
    const Node *top = tree_of(arena, text);
    const char *reach = line_of(text->data, top, "reach");
    const char *own = reach ? line_of(text->data, tree_get(top, "reach"), key) : NULL;
    Block block = reach ? block_under(own ?: reach) : (Block){text->data + text->size, 2};
    if (!own) {
        buffer_add_text(&lines, arena_format(arena, "%s%*s%s:\n", reach ? "" : "reach:\n",
                                             block.indent, "", key));
        block.indent += 2;
    }
    size_t index;
    json_t *item;
    json_array_foreach(items, index, item)
        add_mapping(arena, &lines, item, block.indent + 2, "- ");
    insert(text, block.end, lines.data);
}

void manifest_json_add(json_t *manifest, json_t *entries)
{
    const char *key;
    json_t *items;
    json_object_foreach(entries, key, items) {
        if (!json_array_size(items))
            continue;
        json_t *reach = json_part(manifest, "reach", json_object);
        if (!json_is_array(json_object_get(reach, key)))
            json_object_set_new(reach, key, json_array());
        json_array_extend(json_object_get(reach, key), items);
    }
}

/* YAML has more forms than lines can be added to, so the result is read again. */
bool manifest_text_add(Buffer *text, json_t *entries, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    if (!text->data || !text->size)
        buffer_add_text(text, STARTER);
    SCOPED_JSON json_t *wanted = tree_to_json(tree_of(&arena, text));
    manifest_json_add(wanted, entries);
    const char *key;
    json_t *items;
    json_object_foreach(entries, key, items)
        if (json_array_size(items))
            add_section(&arena, text, key, items);
    const Node *tree = tree_of(&arena, text);
    SCOPED_JSON json_t *made = tree ? tree_to_json(tree) : NULL;
    return json_equal(made, wanted) ||
           fail(error, REASON_USAGE,
                "cannot add to the manifest as it is written; put each item of `reach.data`, "
                "`servers` and `tools` on lines of its own, or import without --write and paste");
}
