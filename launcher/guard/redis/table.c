#include "guard/redis/table.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/words.h"

enum {
    MOST_KEYWORDS = 8, /* in one command, so that the search stays linear */
    FARTHEST_POSITION = 1 << 20,
};

static const Word FLAG_NAMES[] = {
    {"readonly", COMMAND_READS},          {"write", COMMAND_WRITES},
    {"admin", COMMAND_IS_ADMIN},          {"@admin", COMMAND_IS_ADMIN},
    {"@scripting", COMMAND_IS_SCRIPTING}, {"@blocking", COMMAND_BLOCKS},
    {"movablekeys", COMMAND_HIDES_KEYS},  {0},
};

static bool has_member(RespValue set, const char *name)
{
    for (RespValue member; (member = resp_next(&set.text)).type;)
        if (resp_is(member, name))
            return true;
    return false;
}

static unsigned flags_in(RespValue set)
{
    unsigned flags = 0;
    for (RespValue member; (member = resp_next(&set.text)).type;)
        for (const Word *flag = FLAG_NAMES; flag->word; flag++)
            flags |= resp_is(member, flag->word) ? (unsigned)flag->value : 0;
    return flags;
}

static bool take_position(RespValue value, int64_t least, int64_t *position)
{
    return resp_number(value.text, position) && *position >= least && *position < FARTHEST_POSITION;
}

static bool parse_start(Arena *arena, RespValue search, KeySpec *spec)
{
    RespValue type = resp_field(search, "type");
    RespValue details = resp_field(search, "spec");
    if (!resp_is(type, "keyword"))
        return resp_is(type, "index") &&
               take_position(resp_field(details, "index"), 1, &spec->index);
    Bytes keyword = resp_field(details, "keyword").text;
    spec->keyword = arena_slice(arena, keyword.data, keyword.size);
    return take_position(resp_field(details, "startfrom"), -FARTHEST_POSITION, &spec->index);
}

static bool parse_extent(RespValue search, KeySpec *spec)
{
    RespValue type = resp_field(search, "type");
    RespValue details = resp_field(search, "spec");
    spec->is_counted = resp_is(type, "keynum");
    if (!take_position(resp_field(details, "keystep"), 1, &spec->keystep))
        return false;
    if (spec->is_counted)
        return take_position(resp_field(details, "keynumidx"), 0, &spec->keynumidx) &&
               take_position(resp_field(details, "firstkey"), 0, &spec->firstkey);
    return resp_is(type, "range") &&
           take_position(resp_field(details, "lastkey"), -FARTHEST_POSITION, &spec->lastkey) &&
           take_position(resp_field(details, "limit"), 0, &spec->limit);
}

static void add_specs(Arena *arena, ServerCommand *command, RespValue specs)
{
    bool is_complete = true;
    for (RespValue entry; (entry = resp_next(&specs.text)).type;) {
        RespValue flags = resp_field(entry, "flags");
        KeySpec spec = {.is_read_only = has_member(flags, "RO")};
        if (has_member(flags, "not_key"))
            continue;
        bool is_known = parse_start(arena, resp_field(entry, "begin_search"), &spec) &&
                        parse_extent(resp_field(entry, "find_keys"), &spec);
        if (is_known)
            list_add(arena, &command->specs, spec);
        is_complete &= is_known && !has_member(flags, "incomplete");
    }
    /* A module's command with movable keys may have only the spec of its first and last key. */
    bool can_move = false;
    for_each(spec, command->specs)
        can_move |= spec->keyword || spec->is_counted;
    if (!is_complete)
        command->flags |= COMMAND_HIDES_KEYS;
    else if (can_move)
        command->flags &= ~(unsigned)COMMAND_HIDES_KEYS;
}

/* Before version 7, a server gives only the first key, the last and the step. */
static void add_range(Arena *arena, ServerCommand *command, const RespValue *range)
{
    KeySpec spec = {0};
    if (resp_is(range[0], "0"))
        return;
    if (!take_position(range[0], 1, &spec.index) ||
        !take_position(range[1], -FARTHEST_POSITION, &spec.lastkey) ||
        !take_position(range[2], 1, &spec.keystep)) {
        command->flags |= COMMAND_HIDES_KEYS;
        return;
    }
    if (spec.lastkey >= 0)
        spec.lastkey = MAX(spec.lastkey - spec.index, 0);
    list_add(arena, &command->specs, spec);
}

static void take_name(Arena *arena, ServerCommand *command, Bytes name)
{
    char *title = arena_slice(arena, name.data, name.size);
    command->name = command->title = title;
    for (char *at = title; *at; at++) {
        command->name = *at == '|' ? at + 1 : command->name;
        *at = (char)(*at == '|' ? ' ' : toupper((unsigned char)*at));
    }
}

static int compare_names(const void *first, const void *second)
{
    return strcasecmp(((const ServerCommand *)first)->name, ((const ServerCommand *)second)->name);
}

static ServerCommands parse_commands(Arena *arena, RespValue list, bool has_subcommands)
{
    enum {
        NAME,
        ARITY,
        FLAGS,
        RANGE,
        CATEGORIES = 6,
        SPECS = 8,
        SUBCOMMANDS,
        PARTS
    };
    ServerCommands commands = {0};
    for (RespValue entry; (entry = resp_next(&list.text)).type;) {
        RespValue parts[PARTS];
        for (size_t i = 0; i < PARTS; i++)
            parts[i] = resp_next(&entry.text);
        ServerCommand command = {.flags = flags_in(parts[FLAGS]) | flags_in(parts[CATEGORIES])};
        if (entry.count < CATEGORIES || !resp_number(parts[ARITY].text, &command.arity))
            continue;
        take_name(arena, &command, parts[NAME].text);
        if (parts[SPECS].count)
            add_specs(arena, &command, parts[SPECS]);
        else
            add_range(arena, &command, &parts[RANGE]);
        if (has_subcommands)
            command.subcommands = parse_commands(arena, parts[SUBCOMMANDS], false);
        list_add(arena, &commands, command);
    }
    if (commands.count)
        qsort(commands.items, commands.count, sizeof *commands.items, compare_names);
    return commands;
}

ServerCommands table_parse(Arena *arena, RespValue reply)
{
    return reply.count ? parse_commands(arena, reply, true) : (ServerCommands){0};
}

const ServerCommand *table_find(ServerCommands commands, const char *name)
{
    return commands.count ? bsearch(&(ServerCommand){name}, commands.items, commands.count,
                                    sizeof *commands.items, compare_names)
                          : NULL;
}

/* Where a count is no number, all the rest is taken for keys. */
static void mark_from(const KeySpec *spec, int64_t first, Words words, KeyUse use,
                      unsigned char *uses)
{
    int64_t end = (int64_t)words.count;
    int64_t last = end - 1;
    if (spec->is_counted) {
        int64_t at = first + spec->keynumidx;
        int64_t count = 0;
        first += spec->firstkey;
        if (at < end && resp_number(words.items[at], &count) && count >= 0 && count < end)
            last = first + (count - 1) * spec->keystep;
    } else if (spec->lastkey >= 0) {
        last = first + spec->lastkey;
    } else {
        last = (spec->limit ? first + (end - first) / spec->limit : end) + spec->lastkey;
    }
    for (int64_t i = first; i <= last && i < end; i += spec->keystep)
        uses[i] = (unsigned char)MAX(uses[i], use);
}

/* The server's own search stops at the first keyword, while a command may heed the last. So each
 * one counts. */
bool table_find_keys(const ServerCommand *command, Words words, unsigned char *uses)
{
    size_t keywords = 0;
    for_each(spec, command->specs) {
        KeyUse use = spec->is_read_only || (command->flags & COMMAND_READS) ? USE_READ : USE_WRITE;
        if (!spec->keyword)
            mark_from(spec, spec->index, words, use, uses);
        for (size_t i = (size_t)MAX(spec->index, 1); spec->keyword && i < words.count; i++)
            if (word_is(words, i, spec->keyword) && ++keywords <= MOST_KEYWORDS)
                mark_from(spec, (int64_t)i + 1, words, use, uses);
    }
    return keywords <= MOST_KEYWORDS && !(command->flags & COMMAND_HIDES_KEYS);
}
