#include "ship/courier.h"

#include "base/digest.h"
#include "base/helper.h"
#include "base/path.h"
#include "base/value.h"
#include "ship/http.h"
#include "state/folder.h"

#define MEMORY_FILE "memory.json"

enum {
    MEMORY_VERSION = 1,
    PATIENCE_S = 10,
};

static bool recall(Courier *courier, json_t *memory, Error *error)
{
    json_object_set_new(memory, "version", json_integer(MEMORY_VERSION));
    if (access(courier->path, F_OK) < 0 && errno == ENOENT)
        return true;
    SCOPED_JSON json_t *saved = json_load_file(courier->path, JSON_ALLOW_NUL, NULL);
    if (json_integer_value(json_object_get(saved, "version")) != MEMORY_VERSION)
        return fail(error, REASON_USAGE,
                    "%s is damaged, or a later Reach's; remove it, and give --since so that old "
                    "alerts are not sent again",
                    courier->path);
    return json_object_update(memory, saved) == 0;
}

bool courier_open(Courier *courier, const char *state_folder, const char *journal,
                  const char *manifest, json_t *memory, Error *error)
{
    Arena *arena = courier->arena;
    SCOPED_JSON json_t *route =
        json_pack("[o o o o]", json_name(path_real(arena, journal)),
                  json_name(path_resolve(arena, manifest).path), json_name(courier->webhook),
                  json_names(courier->command));
    const char *name = state_name_for(arena, "alerts", value_key(arena, route));
    SCOPED_FD int folder = state_claim_folder(
        arena, state_folder, name, "`reach audit alerts` is delivering these alerts there", error);
    if (folder < 0)
        return false;
    courier->folder = take_fd(&folder);
    courier->path = arena_format(arena, "%s/%s/" MEMORY_FILE, state_folder, name);
    courier->delivery =
        (Delivery){arena_format(arena, "`reach audit alerts` for %s",
                                courier->webhook ? http_host(arena, courier->webhook)
                                                 : *courier->command.items),
                   journal};
    return recall(courier, memory, error) &&
           delivery_open(&courier->delivery, arena, state_folder, name, error);
}

bool courier_save(Courier *courier, const json_t *memory, Error *error)
{
    SCOPED_MEMORY char *text = json_line(memory);
    if (!courier->path || equal(text, courier->saved ?: ""))
        return true;
    if (!state_put_file(courier->folder, MEMORY_FILE, text, strlen(text), true))
        return fail(error, REASON_STATE_UNAVAILABLE,
                    "cannot write %s: %m, so an alert may come twice; %s", courier->path,
                    state_remedy(errno));
    free(courier->saved);
    courier->saved = allocated(strdup(text));
    Digest identity = {""};
    digest_parse(json_text_at(memory, "journal"), &identity);
    delivery_advance(&courier->delivery, identity, json_count_at(memory, "seq"));
    return true;
}

bool courier_deliver(Courier *courier, const json_t *alert, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(buffer_free) Buffer body = {0};
    SCOPED(response_free) Response response = {0};
    buffer_add_json(&body, alert);
    if (courier->webhook)
        return http_post((Post){courier->webhook, NULL, "application/json", &body, PATIENCE_S,
                                &courier->delivery, true},
                         &response, error);
    const char *fault = helper_run(&arena, (Helper){courier->command, ".", buffer_text(&body)});
    return !fault || fail(error, REASON_EXEC_FAILED, "the command %s", fault);
}

void courier_free(Courier *courier)
{
    if (courier->path)
        close_fd(&courier->folder);
    free(courier->saved);
}
