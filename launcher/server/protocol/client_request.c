#include "server/protocol/client_request.h"

#include "policy/manifest/words.h"

enum {
    PROTOCOL_VERSION = 1,
    LONGEST_TRACEPARENT = 128,
};

#define LONGEST_WAIT_MS (UINT64_C(1) << 48)

typedef enum {
    FIELD_NAME, /* which is stored, and so has a limit */
    FIELD_TEXT,
    FIELD_FLAG,
    FIELD_WORD,
    FIELD_BYTES,
    FIELD_STRINGS,
    FIELD_TIME,
} FieldKind;

typedef struct {
    const char *key;
    size_t offset;
    FieldKind kind;
    const Word *words;
} Field;

static const Word KIND_WORDS[] = {{"call", REQUEST_CALL}, {"tools", REQUEST_TOOLS}, {0}};
static const Word FORM_WORDS[] = {
    {"json", PRINT_JSON}, {"plain", PRINT_PLAIN}, {"mcp", PRINT_MCP}, {0}};

const char *const SERVER_OPTIONS[] = {"manifest", "enforcer", "allow-missing", "cgroup", "cwd"};

/* clang-format off */
#define AT(member) offsetof(ClientRequest, member)
#define CLAIM(name) {#name, AT(call.names.name), FIELD_NAME}

static const Field FIELDS[] = {
    {"do", AT(kind), FIELD_WORD, KIND_WORDS},
    {"tool", AT(call.tool), FIELD_NAME},
    {"arguments", AT(call.arguments), FIELD_BYTES},
    {"command", AT(call.command), FIELD_STRINGS},
    {"reply", AT(form), FIELD_WORD, FORM_WORDS},
    {"streams", AT(has_streams), FIELD_FLAG},
    {"progress", AT(wants_progress), FIELD_FLAG},
    {"requests", AT(takes_requests), FIELD_FLAG},
    {"check", AT(call.only_checks), FIELD_FLAG},
    {"approval", AT(call.approval), FIELD_NAME},
    {"wait_ms", AT(call.wait_ms), FIELD_TIME},
    {"token", AT(call.token), FIELD_TEXT},
    CLAIM(session), CLAIM(agent), CLAIM(user), CLAIM(role), CLAIM(environment), CLAIM(request_id),
    CLAIM(chain_id),
    {"default_session", AT(call.default_session), FIELD_NAME},
    {"traceparent", AT(call.traceparent), FIELD_NAME},
    {"format", AT(listing.form), FIELD_WORD, LISTING_WORDS},
    {"task", AT(listing.task), FIELD_TEXT},
    {"builtins", AT(listing.has_builtins), FIELD_FLAG},
    {"runnable", AT(listing.only_runnable), FIELD_FLAG},
};
/* clang-format on */

bool check_server_option(const char *option, Error *error)
{
    return !option || fail(error, REASON_USAGE,
                           "--%s is the sidecar's to choose; leave it out, or call without "
                           "--socket and $REACH_SOCKET",
                           option);
}

/* NULL where there is nothing to say. */
static json_t *field_json(const Field *field, const void *at)
{
    switch (field->kind) {
    case FIELD_FLAG:
        return *(const bool *)at ? json_true() : NULL;
    case FIELD_WORD:
        return json_string(word_name(field->words, *(const int *)at));
    case FIELD_BYTES:
        return ((const Bytes *)at)->data ? json_name(((const Bytes *)at)->data) : NULL;
    case FIELD_STRINGS:
        return ((const Strings *)at)->count ? json_names(*(const Strings *)at) : NULL;
    case FIELD_TIME:
        return *(const uint64_t *)at ? json_integer(*(const json_int_t *)at) : NULL;
    default:
        return *(const char *const *)at ? json_name(*(const char *const *)at) : NULL;
    }
}

void client_request_write(const ClientRequest *request, Buffer *line)
{
    SCOPED_JSON json_t *object = json_pack("{si}", "version", PROTOCOL_VERSION);
    for (const Field *field = FIELDS; field < FIELDS + COUNT(FIELDS); field++)
        json_object_set_new(object, field->key,
                            field_json(field, (const char *)request + field->offset));
    if (request->server_option)
        json_object_set_new(object, request->server_option, json_true());
    buffer_add_json(line, object);
}

static bool read_strings(Arena *arena, const json_t *list, Strings *strings)
{
    size_t index;
    const json_t *item;
    json_array_foreach(list, index, item)
        if (json_is_string(item))
            list_add(arena, strings, name_from_json(arena, json_string_value(item)));
    return json_is_array(list) && strings->count == json_array_size(list);
}

/* Returns NULL, or what the value should have been. */
static const char *read_field(Arena *arena, const Field *field, const json_t *value, void *at)
{
    const char *text =
        json_is_string(value) ? name_from_json(arena, json_string_value(value)) : NULL;
    const Word *word = text && field->words ? word_find(field->words, text) : NULL;
    switch (field->kind) {
    case FIELD_FLAG:
        *(bool *)at = json_is_true(value);
        return json_is_boolean(value) ? NULL : "give true or false";
    case FIELD_WORD:
        *(int *)at = word ? word->value : 0;
        return word ? NULL : word_advice(arena, field->words, text ?: "");
    case FIELD_BYTES:
        *(Bytes *)at = (Bytes){(char *)text, strlen(text ?: "")};
        return text ? NULL : "give the JSON text as a string";
    case FIELD_STRINGS:
        return read_strings(arena, value, at) ? NULL : "give a list of strings";
    case FIELD_TIME:
        *(uint64_t *)at = (uint64_t)json_integer_value(value);
        return json_is_integer(value) && *(uint64_t *)at < LONGEST_WAIT_MS
                   ? NULL
                   : "give a whole number of milliseconds";
    default:
        *(const char **)at = text;
        return text ? NULL : "give a string";
    }
}

static bool read_member(Arena *arena, const char *key, const json_t *value, ClientRequest *request,
                        Error *error)
{
    for (const Field *field = FIELDS; field < FIELDS + COUNT(FIELDS); field++) {
        if (!equal(field->key, key))
            continue;
        void *at = (char *)request + field->offset;
        const char *remedy = read_field(arena, field, value, at);
        if (remedy)
            return fail(error, REASON_USAGE, "the request's `%s` is wrong; %s", key, remedy);
        return field->kind != FIELD_NAME || check_stored_text(key, *(const char **)at, error);
    }
    for (size_t i = 0; i < COUNT(SERVER_OPTIONS); i++)
        if (equal(key, SERVER_OPTIONS[i]))
            return (request->server_option = SERVER_OPTIONS[i]);
    return equal(key, "version") ||
           fail(error, REASON_USAGE,
                "a request has no key `%.80s`; remove it, or upgrade the sidecar", key);
}

bool client_request_read(Arena *arena, Bytes line, ClientRequest *request, Error *error)
{
    json_error_t fault;
    SCOPED_JSON json_t *object = json_loadb(line.data, line.size, JSON_REJECT_DUPLICATES, &fault);
    *request = (ClientRequest){.form = PRINT_JSON, .listing.form = LISTING_JSON};
    if (!object)
        return fail(error, REASON_USAGE,
                    "the request is not valid JSON: %s; send one object on one line", fault.text);
    if (json_integer_value(json_object_get(object, "version")) != PROTOCOL_VERSION)
        return fail(error, REASON_USAGE,
                    "the sidecar takes requests of `version` %d; say so, or upgrade it",
                    PROTOCOL_VERSION);
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
        if (!read_member(arena, key, value, request, error))
            return false;
    if (request->call.traceparent && !is_traceparent(request->call.traceparent))
        request->call.traceparent = NULL;
    return request->kind != REQUEST_CALL || request->call.tool ||
           fail(error, REASON_USAGE, "the request names no tool; give `tool`");
}

bool is_traceparent(const char *text)
{
    static const size_t DIGITS[] = {2, 32, 16, 2};
    if (strlen(text) > LONGEST_TRACEPARENT)
        return false;
    for (size_t i = 0; i < COUNT(DIGITS); text += DIGITS[i++] + 1)
        if (strspn(text, "0123456789abcdef") != DIGITS[i] ||
            (text[DIGITS[i]] != '-' && (text[DIGITS[i]] || i < COUNT(DIGITS) - 1)))
            return false;
    return true;
}
