#include "call/mcp/results.h"

/* A client refuses a whole result for one block that lacks a field. The first two have to be texts.
 */
static const char *const BLOCKS[][6] = {
    {"image", "data", "mimeType"},
    {"audio", "data", "mimeType"},
    {"resource_link", "uri", "name", "description", "mimeType"},
};

static json_t *texts_of(const json_t *block, const char *const *keys, size_t needed)
{
    SCOPED_JSON json_t *kept = json_object();
    for (size_t i = 0; keys[i]; i++)
        if (json_is_string(json_object_get(block, keys[i])))
            json_object_set(kept, keys[i], json_object_get(block, keys[i]));
        else if (i < needed)
            return NULL;
    return json_incref(kept);
}

/* NULL for one that Reach does not know. */
static json_t *attachment_of(const json_t *block)
{
    const char *type = json_text_at(block, "type");
    json_t *kept = NULL;
    for (size_t i = 0; i < COUNT(BLOCKS); i++)
        if (equal(type, BLOCKS[i][0]))
            kept = texts_of(block, BLOCKS[i] + 1, 2);
    const json_t *resource = json_object_get(block, "resource");
    const char *form = json_string_at(resource, "text") ? "text" : "blob";
    if (equal(type, "resource"))
        kept = json_pack("{so}", "resource",
                         texts_of(resource, (const char *[]){"uri", form, "mimeType", NULL}, 2));
    json_object_set_new(kept, "type", json_string(type));
    return kept;
}

static void add_paragraph(Buffer *text, const json_t *string)
{
    if (text->size && text->data[text->size - 1] != '\n')
        buffer_add_text(text, "\n");
    buffer_add(text, json_string_value(string) ?: "", json_string_length(string));
}

static void add_compact(Buffer *to, const json_t *value)
{
    SCOPED_MEMORY char *text = json_line(value);
    buffer_add_text(to, text);
}

ServerOutput server_output_of(const ServerMessage *response, bool is_of_tool)
{
    const json_t *error = json_object_get(response->whole, "error");
    json_t *result = json_object_get(response->whole, "result");
    ServerOutput output = {.is_error = !json_is_object(result) || json_flag_at(result, "isError")};
    if (!json_is_object(result)) {
        buffer_add_text(&output.text,
                        json_string_at(error, "message") ?: "The server gave no result.");
        return output;
    }
    if (equal(json_text_at(result, "resultType"), "input_required")) {
        buffer_add_text(&output.text, "The server asks for input that the manifest has not opened "
                                      "to it, or that the client has not given.");
        output.is_error = true;
        return output;
    }
    if (!is_of_tool) {
        add_compact(&output.text, result);
        return output;
    }
    SCOPED_JSON json_t *attachments = json_array();
    size_t index;
    json_t *block;
    json_array_foreach(json_object_get(result, "content"), index, block)
        if (equal(json_text_at(block, "type"), "text"))
            add_paragraph(&output.text, json_object_get(block, "text"));
        else
            json_array_append_new(attachments, attachment_of(block));
    if (json_array_size(attachments))
        add_compact(&output.attachments, attachments);
    if (response->structured.start)
        buffer_add(&output.structured, response->structured.start, span_size(response->structured));
    return output;
}

void server_output_free(ServerOutput *output)
{
    buffer_free(&output->text);
    buffer_free(&output->structured);
    buffer_free(&output->attachments);
}
