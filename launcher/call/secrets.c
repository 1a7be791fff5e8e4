#include "call/secrets.h"

#include "base/helper.h"
#include "base/path.h"
#include "base/value.h"

#define LONGEST_SECRET (64 * KIB)

enum {
    SHORTEST_OF_OTHERS = 8 /* bytes; a caller could find a shorter one by trying */
};

/* Each returns NULL, or what went wrong with its remedy. */

static const char *from_variable(Arena *arena, const char *name, Buffer *value)
{
    buffer_add_text(value, getenv(name) ?: "");
    return getenv(name) ? NULL
                        : arena_format(arena, "$%s is not set; set it for the launcher", name);
}

/* A sidecar's monitor opens one that is root's alone. */
static bool read_secret_file(const Call *call, const char *path, Bytes *content, Error *refusal)
{
    Arena *arena = &call->result->arena;
    MonitorLink *monitor = call->sandbox.monitor;
    if (read_file(arena, path, LONGEST_SECRET, content))
        return true;
    if (errno != EACCES || !monitor || monitor_trusts(&monitor->own))
        return false;
    SCOPED(message_free) Message message = {MESSAGE_OPEN_SECRET, .texts = TEXTS(path)};
    errno = monitor_ask(monitor, &message, refusal) ? message.number : EACCES;
    return message.fd_count && read_to_end(arena, message.fds[0], LONGEST_SECRET, content);
}

static const char *from_file(const Call *call, const char *path, Buffer *value)
{
    Arena *arena = &call->result->arena;
    Bytes content;
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return arena_format(arena, "%s is not a regular file; read it with a `command`", path);
    Error refusal = {0};
    if (!read_secret_file(call, path, &content, &refusal))
        return refusal.reason
                   ? arena_format(arena, "cannot read %s: %s", path, refusal.message)
                   : arena_format(arena,
                                  "cannot read %s: %m; put it there, readable and in at most 64K",
                                  path);
    buffer_add(value, content.data, content.size);
    return NULL;
}

static const char *from_command(Arena *arena, const Call *call, Texts command, Buffer *value)
{
    const char *fault =
        helper_run(arena, (Helper){texts_strings(arena, command), call->manifest.folder,
                                   .output = value, .most_output = LONGEST_SECRET});
    return fault ? arena_format(arena, "its command %s", fault) : NULL;
}

/* An editor or `echo` adds these. */
static const char *tidy(Buffer *value)
{
    if (starts_with(buffer_text(value), BYTE_ORDER_MARK))
        buffer_drop(value, strlen(BYTE_ORDER_MARK));
    if (strlen(buffer_text(value)) < value->size)
        return "it holds NUL bytes, as UTF-16 does; save it as UTF-8, or encode it as base64";
    while (value->size && strchr("\r\n", value->data[value->size - 1]))
        buffer_cut(value, value->size - 1);
    return value->size ? NULL : "it is empty; fill it in";
}

const char *secret_path(Arena *arena, const Manifest *manifest, const Secret *secret)
{
    const char *file = secret->file.text;
    if (starts_with(file, "~/"))
        file = arena_format(arena, "%s%s", home_folder() ?: "", file + 1);
    return path_join(arena, manifest->folder, file);
}

static const char *fetch(const Call *call, const Secret *secret, Buffer *value)
{
    Arena *arena = &call->result->arena;
    const char *fault = secret->file.text
                            ? from_file(call, secret_path(arena, &call->manifest, secret), value)
                        : secret->variable.text ? from_variable(arena, secret->variable.text, value)
                                                : from_command(arena, call, secret->command, value);
    return fault ?: tidy(value);
}

/* A tool may well trim it before it uses it. */
static const char *trimmed(Arena *arena, const char *value)
{
    size_t start = strspn(value, " \t");
    size_t end = strlen(value);
    while (end > start && strchr(" \t", value[end - 1]))
        end--;
    return end > start ? arena_slice(arena, value + start, end - start) : value;
}

static void scrub_from_now_on(Call *call, const char *value)
{
    Arena *arena = &call->result->arena;
    scrubber_add(&call->secrets, arena, value);
    scrubber_add(&call->admission.redaction.scrubber, arena, value);
    scrubber_add(&call->admission.redaction.unrecorded, arena, value);
}

static bool fetch_one(Call *call, const Secret *secret, const char **text, Error *error)
{
    Arena *arena = &call->result->arena;
    SCOPED(buffer_free) Buffer value = {0};
    const char *fault = fetch(call, secret, &value);
    if (fault)
        return fail_at(error, REASON_SECRET_UNAVAILABLE, secret->line,
                       "cannot fetch the secret %s: %s", secret->name, fault);
    *text = arena_copy(arena, value.data);
    scrub_from_now_on(call, trimmed(arena, *text));
    return true;
}

static bool fetch_logins(Call *call, const Source *source, Error *error)
{
    Arena *arena = &call->result->arena;
    for_each(secret, source->secrets) {
        const char *value;
        if (!fetch_one(call, secret, &value, error))
            return false;
        list_add(arena, &call->logins, source->name.text);
        list_add(arena, &call->logins, secret->name);
        list_add(arena, &call->logins, value);
    }
    return true;
}

bool fetch_secrets(Call *call, Error *error)
{
    Arena *arena = &call->result->arena;
    const Tool *tool = call->admission.tool;
    const char *value;
    call->variables = call->logins = (Strings){0};
    for_each(secret, tool->run.secrets) {
        if (secret->is_guards)
            continue;
        if (!fetch_one(call, secret, &value, error))
            return false;
        list_add(arena, &call->variables, arena_format(arena, "%s=%s", secret->name, value));
    }
    for_each(name, tool->sources)
        if (!withheld_source(call->admission.scope.withheld, name->text) &&
            !fetch_logins(call, manifest_source(&call->manifest, name->text), error))
            return false;
    call->has_secrets = true;
    return true;
}

static void add_texts(Buffer *sent, const json_t *value)
{
    size_t index;
    const char *key;
    json_t *item;
    buffer_add(sent, json_string_value(value) ?: "", json_string_length(value));
    json_array_foreach(value, index, item)
        add_texts(sent, item);
    json_object_foreach((json_t *)value, key, item) {
        buffer_add_text(sent, key);
        add_texts(sent, item);
    }
}

static bool has_sent_anything(const Call *call)
{
    const Request *request = call->request;
    const json_t *arguments = call->admission.arguments.given;
    return call->admission.input.manifest &&
           (request->command.count ||
            (json_is_object(arguments) ? json_object_size(arguments) : request->arguments.size));
}

static void seek_in(Call *call, const Buffer *sent, const Secret *secret, bool is_own)
{
    SCOPED(buffer_free) Buffer value = {0};
    if (secret->command.count || fetch(call, secret, &value))
        return;
    const char *text = trimmed(&call->result->arena, value.data);
    if (is_own ||
        (strlen(text) >= SHORTEST_OF_OTHERS && memmem(sent->data, sent->size, text, strlen(text))))
        scrub_from_now_on(call, text);
}

void seek_sent_secrets(Call *call)
{
    SCOPED(buffer_free) Buffer sent = {0};
    if (!has_sent_anything(call))
        return;
    for_each(tool, call->manifest.tools) {
        bool is_own = tool == call->admission.tool;
        if (tool->run.secrets.count && !sent.size) {
            buffer_add(&sent, call->request->arguments.data ?: "", call->request->arguments.size);
            add_texts(&sent, call->admission.arguments.given);
            for_each(word, call->request->command)
                buffer_add(&sent, *word, strlen(*word) + 1);
        }
        for_each(secret, tool->run.secrets)
            if (!is_own || !call->has_secrets)
                seek_in(call, &sent, secret, is_own);
    }
}

bool may_hold_unfetched_secret(const Call *call)
{
    if (call->has_secrets || !call->admission.tool || !has_sent_anything(call))
        return false;
    for_each(secret, call->admission.tool->run.secrets)
        if (secret->command.count)
            return true;
    return false;
}
