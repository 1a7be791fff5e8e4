#include "ci/lock/live.h"

#include "base/apart.h"
#include "call/call.h"

typedef struct {
    const Host *host;
    const McpServer *server;
} Question;

static json_t *list(const void *context)
{
    const Question *question = context;
    SCOPED(arena_free) Arena arena = {0};
    Strings notes = {0};
    Error error = {0};
    json_t *tools = call_list_server(question->host, question->server, &notes, &arena, &error);
    return json_pack("{so* so ss so}", "tools", tools, "notes", json_names(notes), "reason",
                     reason_info(error.reason)->name, "message", json_name(error.message));
}

/* A call takes over its process's signals, and may change its user. */
json_t *live_tools(Arena *arena, const Host *host, const McpServer *server, Strings *notes,
                   Error *error)
{
    SCOPED_JSON json_t *answer = apart(list, &(Question){host, server});
    json_t *tools = json_object_get(answer, "tools");
    size_t index;
    json_t *item;
    json_array_foreach(json_object_get(answer, "notes"), index, item)
        list_add(arena, notes, name_from_json(arena, json_string_value(item)));
    if (!tools) {
        error_set(error, reason_named(json_text_at(answer, "reason"), REASON_SERVER_FAILED),
                  server->line, "%s",
                  answer ? name_from_json(arena, json_text_at(answer, "message"))
                         : "Reach was ended while it listed a server's tools; try again");
        return NULL;
    }
    json_t *usable = json_object();
    const char *name;
    json_object_foreach(tools, name, item) {
        if (*name && json_is_object(item))
            json_object_set(usable, name, item);
        else
            list_add(arena, notes,
                     arena_format(
                         arena, "the server %s has %s%.200s, which is left out", server->name.text,
                         *name ? "more than one tool named " : "a tool without a name", name));
    }
    return usable;
}
