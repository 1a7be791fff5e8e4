/* Fetches the tool's secrets, once the call is sure to run. */
#include "base/helper.h"
#include "call/parts.h"

#define LONGEST_SECRET (64 * KIB)

/* Each returns NULL, or what went wrong with its remedy. */

static const char *from_variable(Arena *arena, const char *name, Buffer *value)
{
    buffer_add_text(value, getenv(name) ?: "");
    return getenv(name) ? NULL
                        : arena_format(arena, "$%s is not set; set it for the launcher", name);
}

static const char *from_file(Arena *arena, const char *path, Buffer *value)
{
    Bytes content;
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return arena_format(arena, "%s is not a regular file; read it with a `command`", path);
    if (!read_file(arena, path, LONGEST_SECRET, &content))
        return arena_format(arena, "cannot read %s: %m; put it there, readable and in at most 64K",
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

/* A tool may well trim it before it uses it. */
static void scrub_from_now_on(Call *call, const char *value)
{
    Arena *arena = &call->result->arena;
    size_t start = strspn(value, " \t");
    size_t end = strlen(value);
    while (end > start && strchr(" \t", value[end - 1]))
        end--;
    value = end > start ? arena_slice(arena, value + start, end - start) : value;
    scrubber_add(&call->secrets, arena, value);
    scrubber_add(&call->admission.scrubber, arena, value);
}

bool fetch_secrets(Call *call, Error *error)
{
    Arena *arena = &call->result->arena;
    for_each(secret, call->plan.secrets) {
        SCOPED(buffer_free) Buffer value = {0};
        const char *fault = secret->file.text ? from_file(arena, secret->file.text, &value)
                            : secret->variable.text
                                ? from_variable(arena, secret->variable.text, &value)
                                : from_command(arena, call, secret->command, &value);
        if (fault || (fault = tidy(&value)))
            return fail_at(error, REASON_SECRET_UNAVAILABLE, secret->line,
                           "cannot fetch the secret %s: %s", secret->name, fault);
        list_add(arena, &call->sandbox.secrets,
                 arena_format(arena, "%s=%s", secret->name, value.data));
        scrub_from_now_on(call, value.data);
    }
    return true;
}
