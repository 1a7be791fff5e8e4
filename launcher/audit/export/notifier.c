#include "audit/export/notifier.h"

#include "audit/export/http.h"
#include "base/digest.h"
#include "base/helper.h"
#include "base/path.h"
#include "base/value.h"
#include "state/folder.h"

#define MEMORY_FILE "memory.json"

enum {
    MEMORY_VERSION = 1,
    TIMEOUT_S = 10,
};

static bool load_memory(Notifier *notifier, json_t *memory, Error *error)
{
    json_object_set_new(memory, "version", json_integer(MEMORY_VERSION));
    if (access(notifier->path, F_OK) < 0 && errno == ENOENT)
        return true;
    SCOPED_JSON json_t *saved = json_load_file(notifier->path, JSON_ALLOW_NUL, NULL);
    if (json_integer_value(json_object_get(saved, "version")) != MEMORY_VERSION)
        return fail(error, REASON_USAGE,
                    "%s is damaged, or a later Reach's; remove it, and give --since so that old "
                    "alerts are not sent again",
                    notifier->path);
    return json_object_update(memory, saved) == 0;
}

bool notifier_open(Notifier *notifier, const char *state_folder, const char *journal,
                   const char *manifest, json_t *memory, Error *error)
{
    Arena *arena = notifier->arena;
    SCOPED_JSON json_t *route =
        json_pack("[o o o o]", json_name(path_real(arena, journal)),
                  json_name(path_resolve(arena, manifest).path), json_name(notifier->webhook),
                  json_names(notifier->command));
    const char *name = state_name_for(arena, "alerts", value_key(arena, route));
    SCOPED_FD int folder = state_claim_folder(
        arena, state_folder, name, "`reach audit alerts` is delivering these alerts there", error);
    if (folder < 0)
        return false;
    notifier->folder = take_fd(&folder);
    notifier->path = arena_format(arena, "%s/%s/" MEMORY_FILE, state_folder, name);
    notifier->delivery =
        (Delivery){arena_format(arena, "`reach audit alerts` for %s",
                                notifier->webhook ? http_host(arena, notifier->webhook)
                                                  : *notifier->command.items),
                   journal};
    return load_memory(notifier, memory, error) &&
           delivery_open(&notifier->delivery, arena, state_folder, name, error);
}

bool notifier_save(Notifier *notifier, const json_t *memory, Error *error)
{
    SCOPED_MEMORY char *text = json_line(memory);
    if (!notifier->path || equal(text, notifier->saved ?: ""))
        return true;
    if (!state_put_file(notifier->folder, MEMORY_FILE, text, strlen(text), true))
        return fail(error, REASON_STATE_UNAVAILABLE,
                    "cannot write %s: %m, so an alert may come twice; %s", notifier->path,
                    state_remedy(errno));
    free(notifier->saved);
    notifier->saved = allocated(strdup(text));
    Digest identity = {""};
    digest_parse(json_text_at(memory, "journal"), &identity);
    delivery_advance(&notifier->delivery, identity, json_count_at(memory, "seq"));
    return true;
}

bool notifier_deliver(Notifier *notifier, const json_t *alert, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(buffer_free) Buffer body = {0};
    SCOPED(response_free) HttpResponse response = {0};
    buffer_add_json(&body, alert);
    if (notifier->webhook)
        return http_post((HttpPost){notifier->webhook, NULL, "application/json", &body, TIMEOUT_S,
                                    &notifier->delivery, true},
                         &response, error);
    const char *fault = helper_run(&arena, (Helper){notifier->command, ".", buffer_text(&body)});
    return !fault || fail(error, REASON_EXEC_FAILED, "the command %s", fault);
}

void notifier_free(Notifier *notifier)
{
    if (notifier->path)
        close_fd(&notifier->folder);
    free(notifier->saved);
}
