/* A number goes as it lies in memory. A text, some bytes or a list starts with a 32-bit count. */
#include "policy/plan/encoding.h"

#include "policy/manifest/request_patterns.h"

#define NO_TEXT UINT32_MAX
#define ID_CHARACTERS "0123456789abcdef-"

typedef enum {
    KIND_END,
    KIND_LOCAL,  /* means nothing to another process */
    KIND_RAW,    /* any bits will do */
    KIND_NUMBER, /* from 0 to `most` */
    KIND_TEXT,
    KIND_BYTES,
    KIND_RECORD,
    KIND_LIST,
} Kind;

typedef struct Field {
    size_t offset;
    size_t size;
    Kind kind;
    uint32_t most;
    bool is_optional;
    bool is_absolute;
    bool is_line;
    bool has_line;             /* after the list */
    const struct Field *parts; /* of a record, or of each item of a list */
    size_t item_size;
} Field;

typedef LIST(char) AnyList;
typedef struct {
    const char *text;
} String;
typedef struct {
    gid_t id;
} Group;
typedef Choice Capability;

/* clang-format off */
#define RAW           KIND_RAW
#define UP_TO(last)   KIND_NUMBER, .most = (last)
#define FLAG          UP_TO(true)
#define LINE          UP_TO(INT32_MAX), .is_line = true
#define TEXT          KIND_TEXT
#define PATH          KIND_TEXT, .is_absolute = true
#define OR_NULL       .is_optional = true
#define RECORD(Type)  KIND_RECORD, .parts = FIELDS_##Type
#define LIST_OF(Type) KIND_LIST, .parts = FIELDS_##Type, .item_size = sizeof(Type)
#define TEXT_LIST     LIST_OF(Text), .has_line = true

#define OF_Text(F, T) F(T, text, TEXT) F(T, line, LINE)
#define OF_String(F, T) F(T, text, TEXT)
#define OF_Group(F, T) F(T, id, RAW)
#define OF_Choice(F, T) F(T, value, UP_TO(INT32_MAX)) F(T, line, LINE)
#define OF_Capability(F, T) F(T, value, UP_TO(63)) F(T, line, LINE)
#define OF_Amount(F, T) F(T, value, RAW) F(T, line, LINE)
#define OF_Limits(F, T) \
    F(T, memory, RECORD(Amount)) F(T, processes, RECORD(Amount)) F(T, cpu, RECORD(Amount)) \
    F(T, timeout, RECORD(Amount)) F(T, scratch, RECORD(Amount)) F(T, file_size, RECORD(Amount))
#define OF_Account(F, T) \
    F(T, name, TEXT, OR_NULL) F(T, uid, UP_TO(UINT32_MAX - 1)) F(T, gid, UP_TO(UINT32_MAX - 1)) \
    F(T, groups, LIST_OF(Group)) F(T, home, TEXT, OR_NULL)
#define OF_Pattern(F, T) \
    F(T, root, PATH, OR_NULL) F(T, glob, TEXT, OR_NULL) F(T, at_any_depth, FLAG) \
    F(T, spans_folders, FLAG) F(T, is_exact, FLAG) F(T, exceptions, LIST_OF(String))
#define OF_Grant(F, T) \
    F(T, path, PATH) F(T, rights, UP_TO(RIGHTS_ALL)) F(T, origin, UP_TO(ORIGIN_MANIFEST)) \
    F(T, why, TEXT) F(T, line, LINE) F(T, extent, UP_TO(EXTENT_NAMED)) F(T, device, RAW) \
    F(T, inode, RAW) F(T, kernel_rights, UP_TO(RIGHTS_ALL)) F(T, is_by_cwd, FLAG) \
    F(T, is_part, FLAG)
#define OF_DenyRule(F, T) \
    F(T, pattern, RECORD(Pattern)) F(T, rights, UP_TO(RIGHTS_ALL)) F(T, why, TEXT) \
    F(T, line, LINE) F(T, is_declared, FLAG) F(T, is_for_git, FLAG)
#define OF_Redirect(F, T) F(T, from, PATH) F(T, to, PATH)
#define OF_PinnedFile(F, T) \
    F(T, path, PATH) F(T, content, KIND_BYTES) F(T, is_needed, FLAG) F(T, is_link, FLAG) \
    F(T, authority, UP_TO(AUTHORITY_FOR_JAVA))
#define OF_FileVersion(F, T) F(T, inode, RAW) F(T, size, RAW) F(T, changed_at, RAW)
#define OF_NamedFile(F, T) F(T, path, TEXT) F(T, version, TEXT)
#define OF_Service(F, T) \
    F(T, scheme, UP_TO(SCHEME_REDIS)) F(T, user, TEXT, OR_NULL) F(T, database, TEXT, OR_NULL) \
    F(T, tls, UP_TO(TLS_VERIFY_FULL)) F(T, ca_file, TEXT, OR_NULL)
#define OF_Endpoint(F, T) \
    F(T, text, TEXT) F(T, line, LINE) F(T, protocol, UP_TO(PROTOCOL_UNIX)) \
    F(T, name, TEXT, OR_NULL) F(T, address, RAW) F(T, prefix, UP_TO(ADDRESS_BITS)) \
    F(T, first_port, UP_TO(UINT16_MAX)) F(T, last_port, UP_TO(UINT16_MAX)) \
    F(T, service, RECORD(Service))
#define OF_RequestRules(F, T) \
    F(T, allow_tables, TEXT_LIST) F(T, deny_tables, TEXT_LIST) F(T, deny_columns, TEXT_LIST) \
    F(T, allow_functions, TEXT_LIST) F(T, allow_settings, TEXT_LIST) F(T, allow_keys, TEXT_LIST) \
    F(T, allow_requests, TEXT_LIST) F(T, deny_requests, TEXT_LIST) F(T, read_requests, TEXT_LIST) \
    F(T, graphql, TEXT_LIST)
#define OF_Variable(F, T) F(T, name, TEXT) F(T, value, TEXT) F(T, line, LINE)
#define OF_Proxy(F, T) \
    F(T, host, TEXT, OR_NULL) F(T, port, UP_TO(UINT16_MAX)) F(T, exceptions, TEXT, OR_NULL)
#define OF_Route(F, T) \
    F(T, endpoint, RECORD(Endpoint)) F(T, source, TEXT, OR_NULL) \
    F(T, rules, RECORD(RequestRules)) F(T, secret, TEXT, OR_NULL) \
    F(T, headers, LIST_OF(Variable)) F(T, ca_file, PATH, OR_NULL) F(T, trusted, KIND_BYTES) \
    F(T, trusts_system, FLAG)
#define OF_PlannedTool(F, T) \
    F(T, name, TEXT) F(T, level, UP_TO(LEVEL_ADMIN)) F(T, on_violation, UP_TO(ON_VIOLATION_WARN)) \
    F(T, has_side_effect, FLAG) F(T, has_private_tmp, FLAG) F(T, has_system_programs, FLAG) \
    F(T, has_view, FLAG) F(T, syscalls, LIST_OF(Choice)) F(T, capabilities, LIST_OF(Capability)) \
    F(T, manifest, TEXT) F(T, line, LINE) F(T, cwd_line, LINE) F(T, sha256_line, LINE) \
    F(T, user_line, LINE)
#define OF_Plan(F, T) \
    F(T, id, TEXT) F(T, declared, RECORD(PlannedTool)) F(T, layout, UP_TO(LAYOUT_SHARED)) \
    F(T, waived, UP_TO((1U << PROMISE_COUNT) - 1)) F(T, is_observed, FLAG) \
    \
    F(T, program, PATH) F(T, program_file, PATH) F(T, executable, TEXT) \
    F(T, pinned_fd, KIND_LOCAL) F(T, pinned_at, RAW) F(T, pin_is_leased, FLAG) \
    F(T, code_paths, LIST_OF(String)) \
    F(T, argv, LIST_OF(String)) F(T, shown_argv, LIST_OF(String)) \
    F(T, callers_words, LIST_OF(String)) F(T, environment, LIST_OF(String)) \
    F(T, secret_names, LIST_OF(String)) \
    F(T, cwd, PATH, OR_NULL) F(T, enters_cwd, FLAG) F(T, stdin_mode, UP_TO(STDIN_NONE)) \
    F(T, input, KIND_BYTES) \
    \
    F(T, private_root, PATH) F(T, scratch, PATH) F(T, grants, LIST_OF(Grant)) \
    F(T, deny_rules, LIST_OF(DenyRule)) F(T, watches, LIST_OF(Pattern)) \
    F(T, redirects, LIST_OF(Redirect)) F(T, pinned_files, LIST_OF(PinnedFile)) \
    F(T, home_files, LIST_OF(PinnedFile)) F(T, brokers_every_open, FLAG) \
    F(T, vets_git_settings, FLAG) F(T, reads_unseen, FLAG) \
    \
    F(T, connects, LIST_OF(Endpoint)) F(T, listens, LIST_OF(Endpoint)) \
    F(T, watched_peers, LIST_OF(Endpoint)) F(T, unresolved_names, LIST_OF(String)) \
    F(T, own_name, TEXT, OR_NULL) F(T, withheld_endpoints, TEXT, OR_NULL) F(T, opens_network, FLAG) \
    \
    F(T, routes, LIST_OF(Route)) F(T, system_authorities, KIND_BYTES) F(T, proxy, RECORD(Proxy)) \
    F(T, request_level, UP_TO(LEVEL_ADMIN)) F(T, max_rows_changed, RECORD(Amount)) \
    \
    F(T, limits, RECORD(Limits)) F(T, account, RECORD(Account)) F(T, capabilities, RAW) \
    \
    F(T, readable_sources, LIST_OF(String)) F(T, command_versions, LIST_OF(FileVersion)) \
    F(T, named_files, LIST_OF(NamedFile)) F(T, has_named_files, FLAG)

#define TYPES(X) \
    X(String) X(Group) X(Choice) X(Capability) X(Amount) X(Limits) X(Account) X(Pattern) X(Grant) \
    X(DenyRule) X(Redirect) X(PinnedFile) X(FileVersion) X(NamedFile) X(Service) X(Endpoint) \
    X(Text) X(RequestRules) X(Variable) X(Proxy) X(Route) X(PlannedTool) X(Plan)

#define ROW(T, name, ...) {offsetof(T, name), sizeof(__typeof__(((T *)NULL)->name)), __VA_ARGS__},
#define TABLE(T) static const Field FIELDS_##T[] = {OF_##T(ROW, T) {0}};
TYPES(TABLE)

/* A struct that has a field more than its table does not compile. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"
#define VALUE(T, name, ...) from.name,
#define IS_WHOLE(T) __attribute__((unused)) static T copy_##T(T from) { return (T){OF_##T(VALUE, T)}; }
TYPES(IS_WHOLE)
#pragma GCC diagnostic pop
/* clang-format on */

static void put_counted(Buffer *buffer, size_t count, const void *data, size_t size)
{
    buffer_add(buffer, &(uint32_t){(uint32_t)count}, sizeof(uint32_t));
    buffer_add(buffer, data, size);
}

static void put_record(Buffer *buffer, const Field *field, const char *record, bool with_lines)
{
    for (; field->kind; field++) {
        const void *value = record + field->offset;
        if (field->kind == KIND_RAW || field->kind == KIND_NUMBER) {
            buffer_add(buffer, value, field->is_line && !with_lines ? 0 : field->size);
        } else if (field->kind == KIND_TEXT) {
            const char *text = *(const char *const *)value;
            put_counted(buffer, text ? strlen(text) : NO_TEXT, text, text ? strlen(text) : 0);
        } else if (field->kind == KIND_BYTES) {
            const Bytes *bytes = value;
            put_counted(buffer, bytes->size, bytes->data, bytes->size);
        } else if (field->kind == KIND_RECORD) {
            put_record(buffer, field->parts, value, with_lines);
        } else if (field->kind == KIND_LIST) {
            AnyList list;
            memcpy(&list, value, sizeof list);
            if (field->has_line)
                buffer_add(buffer,
                           &(int){with_lines ? ((const Texts *)value)->line
                                             : !!((const Texts *)value)->line},
                           sizeof(int));
            put_counted(buffer, list.count, NULL, 0);
            for (size_t i = 0; i < list.count; i++)
                put_record(buffer, field->parts, list.items + i * field->item_size, with_lines);
        }
    }
}

void plan_encode(const Plan *plan, Buffer *buffer)
{
    put_record(buffer, FIELDS_Plan, (const char *)plan, true);
}

void plan_encode_without_lines(const Plan *plan, Buffer *buffer)
{
    put_record(buffer, FIELDS_Plan, (const char *)plan, false);
}

static bool take(Bytes *rest, void *value, size_t size)
{
    if (size > rest->size)
        return false;
    memcpy(value, rest->data, size);
    *rest = (Bytes){rest->data + size, rest->size - size};
    return true;
}

static bool take_record(Arena *arena, Bytes *rest, const Field *field, char *record);

static bool take_counted(Arena *arena, Bytes *rest, const Field *field, void *value)
{
    uint32_t count;
    if ((field->has_line && !take(rest, &((Texts *)value)->line, sizeof(int))) ||
        !take(rest, &count, sizeof count))
        return false;
    if (count == NO_TEXT)
        return field->is_optional;
    /* No item is shorter than a count, which bounds the memory that a few bytes can ask for. */
    if (count > rest->size / (field->kind == KIND_LIST ? sizeof count : 1))
        return false;
    if (field->kind == KIND_LIST) {
        AnyList list = {list_make(arena, count, field->item_size), count}; /* ends in a zero item */
        memcpy(value, &list, sizeof list);
        for (size_t i = 0; i < count; i++)
            if (!take_record(arena, rest, field->parts, list.items + i * field->item_size))
                return false;
        return true;
    }
    Bytes bytes = {arena_alloc(arena, (size_t)count + 1), count};
    take(rest, bytes.data, count);
    if (field->kind == KIND_BYTES) {
        *(Bytes *)value = bytes;
        return true;
    }
    *(const char **)value = bytes.data;
    return strlen(bytes.data) == count && (!field->is_absolute || *bytes.data == '/');
}

static bool take_field(Arena *arena, Bytes *rest, const Field *field, void *value)
{
    switch (field->kind) {
    case KIND_LOCAL:
        return true;
    case KIND_RAW:
        return take(rest, value, field->size);
    case KIND_NUMBER:
        return take(rest, value, field->size) &&
               (field->size == 1 ? *(uint8_t *)value : *(uint32_t *)value) <= field->most;
    case KIND_RECORD:
        return take_record(arena, rest, field->parts, value);
    default:
        return take_counted(arena, rest, field, value);
    }
}

static bool take_record(Arena *arena, Bytes *rest, const Field *field, char *record)
{
    for (; field->kind; field++)
        if (!take_field(arena, rest, field, record + field->offset))
            return false;
    return true;
}

static bool sockets_have_names(Endpoints endpoints)
{
    for_each(endpoint, endpoints)
        if (endpoint->protocol == PROTOCOL_UNIX &&
            (!endpoint->name || (*endpoint->name != '/' && *endpoint->name != '@')))
            return false;
    return true;
}

static bool has_paths(const RequestRules *rules)
{
    const Texts lists[] = {rules->allow_requests, rules->deny_requests, rules->read_requests,
                           rules->graphql};
    for (size_t i = 0; i < COUNT(lists); i++)
        for_each(entry, lists[i])
            if (*entry_path(entry->text) != '/')
                return false;
    return true;
}

/* What no single field can show. The ID becomes part of the names of files. */
static bool is_consistent(const Plan *plan)
{
    for_each(deny_rule, plan->deny_rules)
        if (!deny_rule->pattern.root && !deny_rule->pattern.glob)
            return false;
    for_each(watch, plan->watches)
        if (!watch->root && !watch->glob)
            return false;
    for_each(route, plan->routes)
        if (!sockets_have_names((Endpoints){&route->endpoint, 1}) || !has_paths(&route->rules))
            return false;
    for_each(entry, plan->environment)
        if (!strchr(*entry, '='))
            return false;
    return plan->id && *plan->id && !plan->id[strspn(plan->id, ID_CHARACTERS)] &&
           plan->argv.count && (plan->cwd || !plan->enters_cwd) &&
           sockets_have_names(plan->connects) && sockets_have_names(plan->listens) &&
           sockets_have_names(plan->watched_peers);
}

bool plan_decode(Arena *arena, Bytes bytes, Plan *plan)
{
    Plan decoded = {.pinned_fd = -1};
    bool is_valid = take_record(arena, &bytes, FIELDS_Plan, (char *)&decoded) && !bytes.size &&
                    is_consistent(&decoded);
    *plan = is_valid ? decoded : (Plan){.pinned_fd = -1};
    return is_valid;
}
