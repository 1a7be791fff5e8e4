#include "policy/gates/cases.h"

#include "policy/manifest/words.h"
#include "policy/yaml/scalars.h"

enum {
    MOST_TIMES = 10000
};

/* The caller's names may stand beside these. */
static const char *const CASE_KEYS[] = {"name",  "tool",  "args",  "command",  "stage",
                                        "times", "after", "fails", "approved", "expect"};

typedef struct {
    const Manifest *manifest;
    Problems *problems;
    const Node *node;
} Reader;

static const Node *node_at(const Reader *reader, const char *key)
{
    for_each(entry, reader->node->entries)
        if (strcasecmp(entry->key->text, key) == 0)
            return entry->value;
    return NULL;
}

/* NULL past the last. */
static const char *known_key(size_t index)
{
    if (index < COUNT(CASE_KEYS))
        return CASE_KEYS[index];
    index -= COUNT(CASE_KEYS);
    return index < NAME_COUNT ? NAME_KEYS[index] : NULL;
}

static void check_key(const Reader *reader, const Entry *entry)
{
    Arena *arena = reader->problems->arena;
    Spelling spelling = {.typed = entry->key->text};
    if (node_at(reader, spelling.typed) != entry->value)
        problem_add(reader->problems, entry->key->line, "duplicate key `%.80s`; keep one of them",
                    spelling.typed);
    for (size_t i = 0; known_key(i); i++)
        if (strcasecmp(known_key(i), spelling.typed) == 0 || reader->problems->overflowed)
            return;
    const char *known = "";
    for (size_t i = 0; known_key(i); i++) {
        spelling_offer(&spelling, known_key(i));
        known = arena_join(arena, known, ", ", known_key(i));
    }
    problem_add(
        reader->problems, entry->key->line, "unknown key `%.80s` in a case%s", spelling.typed,
        spelling_advice(arena, &spelling, arena_format(arena, "; the keys here are %s", known)));
}

static void reject(const Reader *reader, const char *key, const char *wanted)
{
    const Node *node = node_at(reader, key);
    problem_add(reader->problems, (node ?: reader->node)->line, "%s`%s`%s %s",
                node ? "" : "this case has no ", key, node ? " takes" : "; give it", wanted);
}

static const char *text_at(const Reader *reader, const char *key)
{
    const Node *node = node_at(reader, key);
    if (node && node->kind != NODE_SCALAR)
        reject(reader, key, "one value");
    return node && node->kind == NODE_SCALAR ? node->text : NULL;
}

static uint64_t amount_at(const Reader *reader, const char *key, Unit unit)
{
    const char *text = text_at(reader, key);
    uint64_t amount = 0;
    if (text)
        scalar_check_decimal(node_at(reader, key), reader->problems);
    if (text && !amount_parse(unit, text, &amount))
        reject(reader, key, amount_example(unit));
    return amount;
}

static bool flag_at(const Reader *reader, const char *key)
{
    const Word *flag = word_find(FLAG_WORDS, text_at(reader, key) ?: "false");
    if (!flag)
        reject(reader, key, "true or false");
    return flag && flag->value;
}

/* JSON text is taken as it is, so that a case can hold what YAML cannot, such as a key twice. */
static void read_call(const Reader *reader, Request *request)
{
    Arena *arena = reader->problems->arena;
    const Node *args = node_at(reader, "args");
    const Node *command = node_at(reader, "command");
    if (args && args->kind != NODE_NULL) {
        SCOPED_JSON json_t *value =
            tree_to_json(scalars_settle(args, (Expected){0}, reader->problems));
        SCOPED_MEMORY char *dumped = allocated(json_dumps(value, JSON_ENCODE_ANY));
        char *text = arena_copy(arena, args->kind == NODE_SCALAR ? args->text : dumped);
        request->arguments = (Bytes){text, strlen(text)};
    }
    if (command && command->kind != NODE_LIST) {
        reject(reader, "command", "a list, such as [./tool, --flag]");
    } else if (command) {
        for_each(word, command->entries) {
            if (word->value->entries.count)
                reject(reader, "command", "a list of words; put quotes around [ ] or { }");
            else
                list_add(arena, &request->command, word->value->text);
        }
    }
    for (size_t i = 0; i < NAME_COUNT; i++)
        request->names.all[i] = text_at(reader, NAME_KEYS[i]);
    if (!(request->tool = text_at(reader, "tool")))
        reject(reader, "tool", "a tool's name");
}

static const char *read_expectation(const Reader *reader)
{
    Arena *arena = reader->problems->arena;
    Spelling spelling = {.typed = text_at(reader, "expect") ?: ""};
    if (ends_with(spelling.typed, "_not_allowed"))
        return spelling.typed;
    for (Reason reason = 0; reason < REASON_COUNT; reason++) {
        spelling_offer(&spelling, reason_info(reason)->name);
        spelling_offer(&spelling, reason_info(reason)->status);
    }
    spelling_offer(&spelling, CACHED);
    spelling_offer(&spelling, REPLAYED);
    if (!spelling.best || strcasecmp(spelling.best, spelling.typed) != 0)
        reject(reader, "expect",
               arena_format(arena, "a reason or a status, such as ok, policy_denied or denied%s",
                            spelling_advice(arena, &spelling, "")));
    return spelling.best;
}

static Case read_case(const Reader *reader)
{
    for_each(entry, reader->node->entries)
        check_key(reader, entry);
    Case read = {
        .line = reader->node->line,
        .name = text_at(reader, "name"),
        .stage = text_at(reader, "stage"),
        .times = amount_at(reader, "times", UNIT_COUNT) ?: 1,
        .after_ms = amount_at(reader, "after", UNIT_MILLISECONDS),
        .tool_fails = flag_at(reader, "fails"),
        .is_approved = flag_at(reader, "approved"),
        .expected = read_expectation(reader),
    };
    read_call(reader, &read.request);
    if (read.times > MOST_TIMES)
        reject(reader, "times", "at most 10000");
    if (read.stage && !manifest_stage(reader->manifest, read.stage))
        reject(reader, "stage", "one of the manifest's stages");
    return read;
}

Cases cases_parse(Bytes text, const Manifest *manifest, Problems *problems)
{
    Cases cases = {0};
    const Node *root = tree_parse(text.data, text.size, problems);
    if (!root)
        return cases;
    for_each(entry, root->entries)
        if (root->kind == NODE_LIST && entry->value->kind == NODE_MAPPING)
            list_add(problems->arena, &cases,
                     read_case(&(Reader){manifest, problems, entry->value}));
    if (!cases.count || cases.count < root->entries.count)
        problem_add(problems, root->line,
                    "expected a list of cases, each like `- {tool: query_order, expect: ok}`");
    return cases;
}
