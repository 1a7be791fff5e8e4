#include "guard/redis/command.h"

#include <sys/param.h>

/* Each is just past what the records keep, so that they can tell that there was more. */
enum {
    MOST_TARGETS = 101,
    LONGEST_KEY = 1024,
    LONGEST_TEXT = 1 << 20,
};

/* Clients and redis-benchmark ask for these as they connect. */
static const char *const PUBLIC_SETTINGS[] = {"appendonly", "databases",       "replica-read-only",
                                              "save",       "slave-read-only", "timeout"};

static bool asks_public_settings(Words words)
{
    size_t found = 0;
    for (size_t i = 2; i < words.count; i++)
        for (size_t j = 0; j < COUNT(PUBLIC_SETTINGS); j++)
            found += word_is(words, i, PUBLIC_SETTINGS[j]) &&
                     words.items[i].size == strlen(PUBLIC_SETTINGS[j]);
    return found + 2 == words.count;
}

static bool is_harmless(const RedisCommand *command, const ServerCommand *entry)
{
    return (command->known->traits & TRAIT_HARMLESS) ||
           (entry->name != entry->title && equal(entry->name, "HELP")) ||
           (command->known->role == ROLE_CONFIG_GET && asks_public_settings(command->words));
}

/* The server cannot say where these are. */
static void find_sort_keys(Words words, unsigned char *uses)
{
    for (size_t i = 1; i < words.count; i++) {
        bool has_value = i + 1 < words.count;
        if (i == 1)
            uses[i] = USE_READ;
        else if (has_value && word_is(words, i, "STORE"))
            uses[++i] = USE_WRITE;
        else if (has_value && (word_is(words, i, "BY") || word_is(words, i, "GET")) &&
                 strchr(words.items[++i].data, '*'))
            uses[i] = USE_PATTERN;
    }
}

/* Whether it is one of those that write only with a certain option, and lacks that. */
static bool only_reads(const RedisCommand *command)
{
    Words words = command->words;
    bool writes = false;
    switch (command->known->role) {
    case ROLE_SORT:
        return !memchr(command->uses, USE_WRITE, words.count);
    case ROLE_GEORADIUS:
        for (size_t i = 5; i < words.count; i++)
            writes |= word_is(words, i, "STORE") || word_is(words, i, "STOREDIST");
        return !writes;
    case ROLE_BITFIELD:
        for (size_t i = 2; i < words.count; i += 3)
            writes |= !word_is(words, i, "GET");
        return !writes;
    default:
        return false;
    }
}

static Level level_of(const RedisCommand *command, const ServerCommand *entry)
{
    unsigned traits = command->known->traits;
    if (is_harmless(command, entry) || (traits & TRAIT_READS))
        return LEVEL_READ;
    if ((entry->flags & (COMMAND_IS_ADMIN | COMMAND_IS_SCRIPTING)) ||
        (traits & (TRAIT_ADMIN | TRAIT_NEVER)))
        return LEVEL_ADMIN;
    if ((entry->flags & (COMMAND_READS | COMMAND_WRITES)) == COMMAND_READS || only_reads(command))
        return LEVEL_READ;
    bool names_keys = entry->specs.count || (entry->flags & COMMAND_HIDES_KEYS);
    return ((entry->flags & COMMAND_WRITES) && names_keys) || command->known->role == ROLE_PUBLISH
               ? LEVEL_WRITE
               : LEVEL_ADMIN;
}

static void find_keys(Arena *arena, RedisCommand *command, const ServerCommand *entry)
{
    Role role = command->known->role;
    if (role != ROLE_SORT && !entry->specs.count) {
        command->hides_keys = role != ROLE_PUBLISH && !is_harmless(command, entry);
        return;
    }
    command->uses = arena_alloc(arena, command->words.count);
    if (role == ROLE_SORT)
        find_sort_keys(command->words, command->uses);
    else
        command->hides_keys = !table_find_keys(entry, command->words, command->uses) ||
                              (entry->flags & COMMAND_IS_SCRIPTING);
}

const char *command_describe(Arena *arena, ServerCommands table, RedisCommand *command)
{
    Words words = command->words;
    const ServerCommand *entry = table_find(table, words.items[0].data);
    if (!entry)
        return arena_format(arena, "ERR unknown command '%.128s'", words.items[0].data);
    command->title = entry->title;
    if (entry->subcommands.count && words.count > 1) {
        if (!(entry = table_find(entry->subcommands, words.items[1].data)))
            return arena_format(arena, "ERR unknown subcommand '%.128s'. Try %s HELP.",
                                words.items[1].data, command->title);
        command->title = entry->title;
    } else if (command->known->subcommand) { /* a server before version 7 lists none */
        command->title = arena_format(arena, "%s %s", entry->title, command->known->subcommand);
    }
    int64_t count = (int64_t)words.count;
    if (entry->arity > 0 ? count != entry->arity : count < -entry->arity)
        return arena_format(arena, "ERR wrong number of arguments for '%s' command",
                            in_lower_case(arena, command->title));
    find_keys(arena, command, entry);
    command->level = level_of(command, entry);
    command->blocks = entry->flags & COMMAND_BLOCKS;
    return NULL;
}

const char *key_target(Arena *arena, const char *place, Bytes key)
{
    size_t size = MIN(key.size, LONGEST_KEY);
    char *target = arena_alloc(arena, strlen(place) + 3 * size + 2);
    char *to = stpcpy(stpcpy(target, place), "/");
    for (size_t i = 0; i < size; i++)
        to = key.data[i] ? mempcpy(to, key.data + i, 1) : stpcpy(to, "%00");
    return target;
}

Strings command_targets(Arena *arena, const RedisCommand *command, const char *place)
{
    static const KeyUse ORDER[] = {USE_WRITE, USE_READ, USE_PATTERN};
    Strings targets = {0};
    for (size_t turn = 0; command->uses && turn < COUNT(ORDER); turn++)
        for (size_t i = 1; i < command->words.count && targets.count < MOST_TARGETS; i++)
            if (command->uses[i] == ORDER[turn])
                list_add(arena, &targets, key_target(arena, place, command->words.items[i]));
    if (!targets.count)
        list_add(arena, &targets, place);
    return targets;
}

/* The escapes are also JSON's, so that a secret with one in it is still found and taken out. */
static void add_quoted(Buffer *text, Bytes word)
{
    static const char SPECIAL[] = "\"\\\n\r\t";
    buffer_add_text(text, "\"");
    for (size_t i = 0; i < word.size && text->size <= LONGEST_TEXT; i++) {
        const char *special = strchr(SPECIAL, word.data[i]);
        if (!special)
            buffer_add(text, word.data + i, 1);
        else if (*special)
            buffer_add(text, (char[]){'\\', "\"\\nrt"[special - SPECIAL]}, 2);
        else
            buffer_add_text(text, "\\x00");
    }
    buffer_add_text(text, "\"");
}

void command_add_text(const RedisCommand *command, Buffer *text)
{
    buffer_add_text(text, command->title);
    if (command->known->traits & TRAIT_TAKES_PASSWORD)
        return;
    size_t first = strchr(command->title, ' ') ? 2 : 1;
    for (size_t i = first; i < command->words.count && text->size <= LONGEST_TEXT; i++) {
        Bytes word = command->words.items[i];
        buffer_add_text(text, " ");
        if (word.size && word.size < LONGEST_TEXT &&
            strcspn(word.data, " \"'\\\n\r\t") == word.size)
            buffer_add(text, word.data, word.size);
        else
            add_quoted(text, word);
    }
}
