#include "call/server_requests.h"

#include "base/url_path.h"
#include "output/sizes.h"
#include "policy/plan/make.h"

#define LARGEST_REQUEST (128 * KIB)

enum {
    RPC_NO_METHOD = -32601,
    MOST_ASKED = 32, /* in one call */
};

json_t *server_capabilities(const McpServer *server)
{
    return json_pack("{so* so* so*}", "roots", server->roots.line ? json_object() : NULL,
                     "sampling", server->sampling.value ? json_object() : NULL, "elicitation",
                     server->elicitation.value ? json_pack("{s{}}", "form") : NULL);
}

static json_t *roots_of(const Call *call, const McpServer *server)
{
    SCOPED(arena_free) Arena arena = {0};
    json_t *roots = json_array();
    for_each(root, server->roots) {
        const char *path = plan_path_of(&arena, &call->manifest, call->admission.tool, *root);
        char *rest = arena_copy(&arena, path ? path_real(&arena, path) + 1 : "");
        const char *uri = "file://";
        for (const char *name; (name = strsep(&rest, "/"));)
            uri = arena_format(&arena, "%s/%s", uri, url_escape(&arena, name));
        if (path)
            json_array_append_new(roots, json_pack("{ss}", "uri", uri));
    }
    return json_pack("{s{so}}", "result", "roots", roots);
}

static json_t *refusal(const char *message)
{
    return json_pack("{s{si ss}}", "error", "code", RPC_NO_METHOD, "message", message);
}

static json_t *fields_of(const json_t *params, Strings names)
{
    json_t *kept = json_object();
    for_each(name, names)
        json_object_set(kept, *name, json_object_get(params, *name));
    return kept;
}

/* It gets neither the client's context nor its tools, and cannot pass for Reach in a dialog. */
static json_t *params_to_pass(const McpServer *server, const char *method, const json_t *params)
{
    if (server->sampling.value && equal(method, "sampling/createMessage"))
        return fields_of(params, TEXTS("messages", "systemPrompt", "maxTokens", "temperature",
                                       "stopSequences", "modelPreferences"));
    if (!server->elicitation.value || !equal(method, "elicitation/create") ||
        !equal(json_string_at(params, "mode") ?: "form", "form"))
        return NULL;
    json_t *kept = fields_of(params, TEXTS("mode", "requestedSchema"));
    json_object_set_new(kept, "message",
                        json_sprintf("The MCP server %s asks: %s", server->name.text,
                                     json_text_at(params, "message")));
    return kept;
}

/* What it asks is output too, and so goes only where no rule would have to see it. */
static json_t *pass_on(Call *call, const char *method, const json_t *params)
{
    const OutputRules *rules = &call->admission.tool->output;
    if (!call->route->ask_client || !call->result->has_executed)
        return refusal("there is no MCP client to ask");
    if (output_is_filtered(rules))
        return refusal("Reach passes on no request for a tool with rules on its output");
    json_t *asked = json_part(call->result->server, "asked", json_array);
    if (json_array_size(asked) == MOST_ASKED ||
        json_dumpb(params, NULL, 0, JSON_COMPACT) > LARGEST_REQUEST)
        return refusal("Reach passes on 32 requests in a call, of up to 128K each");
    json_array_append_new(asked, json_string(method));
    SCOPED_JSON json_t *request =
        json_pack("{ss so}", "method", method, "params",
                  scrub_json(&call->admission.redaction.scrubber, params));
    return call->route->ask_client(call->route->context, request)
               ?: refusal("the client has not answered");
}

json_t *server_request_answer(Call *call, const json_t *request, uint64_t *asked_us)
{
    const McpServer *server =
        manifest_server(&call->manifest, call->admission.tool->served.server.text);
    const char *method = json_text_at(request, "method");
    if (equal(method, "ping"))
        return json_pack("{s{}}", "result");
    if (equal(method, "roots/list") && server->roots.line)
        return roots_of(call, server);
    SCOPED_JSON json_t *params = params_to_pass(server, method, json_object_get(request, "params"));
    if (!params)
        return refusal("Reach's manifest does not open this request to the server");
    uint64_t began_us = monotonic_us();
    json_t *answer = pass_on(call, method, params);
    *asked_us += monotonic_us() - began_us;
    return answer;
}
