#include "output/reply.h"

#include <sys/param.h>

#include "base/digest.h"
#include "output/fields.h"
#include "output/measure.h"

enum {
    MOST_WITHHELD_BYTES = 4096
};

void reply_withhold(Reply *reply, Body *body, const char *key)
{
    if (body->text.size) {
        reply->withheld = reply->withheld ?: json_object();
        json_object_set_new(
            reply->withheld, key,
            json_output(body->text.data, MIN(body->text.size, MOST_WITHHELD_BYTES)));
    }
    body_free(body);
}

uint64_t reply_new_rows(const Reply *reply)
{
    return reply->output.rows - (reply->sent.is_mid_line && reply->output.rows);
}

static void add_to_digest(Sent *sent, const Buffer *output)
{
    if (!sent->has_begun)
        crypto_hash_sha256_init(&sent->digest);
    crypto_hash_sha256_update(&sent->digest, (const unsigned char *)buffer_text(output),
                              output->size);
}

void reply_count_as_sent(Reply *reply)
{
    Sent *sent = &reply->sent;
    const Buffer *output = &reply->output.text;
    add_to_digest(sent, output);
    sent->has_begun = true;
    sent->rows += reply_new_rows(reply);
    sent->output_bytes += output->size;
    sent->error_bytes += reply->errors.text.size;
    sent->token_sixths += token_sixths(output) + token_sixths(&reply->errors.text);
    if (output->size)
        sent->is_mid_line =
            reply->output.form == FORM_TEXT && output->data[output->size - 1] != '\n';
}

static Digest digest_of_output(const Reply *reply)
{
    Sent sent = reply->sent;
    add_to_digest(&sent, &reply->output.text);
    return digest_finish(&sent.digest);
}

static const Word FORM_WORDS[] = {{"text", FORM_TEXT}, {"lines", FORM_LINES}, {0}};

StoredResult reply_keep(const Reply *reply, Store *store)
{
    if (reply->sent.has_begun)
        return reply_keep(&(Reply){.is_truncated = true,
                                   .lacks_rows = true,
                                   .total_rows = reply->total_rows,
                                   .total_bytes = reply->total_bytes},
                          store);
    json_t *facts = json_pack(
        "{ss* sb sb sb ss* si sI sI sI sO* sO*}", "form",
        word_name(FORM_WORDS, (int)reply->output.form), "truncated", reply->is_truncated,
        "lacks_rows", reply->lacks_rows, "partial", reply->is_partial, "cut_by", reply->cut_by.text,
        "cut_by_line", reply->cut_by.line, "rows", (json_int_t)reply->output.rows, "total_rows",
        (json_int_t)reply->total_rows, "total_bytes", (json_int_t)reply->total_bytes, "removed",
        reply->removed, "returned", reply->returned);
    if (reply_extra_bytes(reply))
        json_object_update_new(facts, json_pack("{ss ss}", "structured",
                                                buffer_text(&reply->structured.text), "attachments",
                                                buffer_text(&reply->attachments.text)));
    return (StoredResult){store_keep(store, facts),
                          {reply->output.text.data, reply->output.text.size},
                          {reply->errors.text.data, reply->errors.text.size}};
}

void reply_restore(Reply *reply, const StoredResult *kept)
{
    const json_t *facts = kept->facts;
    const Word *form = word_find(FORM_WORDS, json_text_at(facts, "form"));
    *reply = (Reply){
        .lacks_rows = json_flag_at(facts, "lacks_rows"),
        .cut_by = {json_string_at(facts, "cut_by"), (int)json_count_at(facts, "cut_by_line")},
        .is_gathered = true,
        .is_truncated = json_flag_at(facts, "truncated"),
        .is_partial = json_flag_at(facts, "partial"),
        .total_rows = json_count_at(facts, "total_rows"),
        .total_bytes = json_count_at(facts, "total_bytes"),
        .removed = json_copy(json_object_get(facts, "removed")),
        .returned = json_copy(json_object_get(facts, "returned")),
    };
    buffer_add(&reply->output.text, kept->output.data, kept->output.size);
    buffer_add(&reply->errors.text, kept->errors.data, kept->errors.size);
    buffer_add_text(&reply->structured.text, json_text_at(facts, "structured"));
    buffer_add_text(&reply->attachments.text, json_text_at(facts, "attachments"));
    reply->structured.form = reply->attachments.form = FORM_VALUE;
    body_classify(&reply->output);
    if (form && reply->output.form != FORM_TEXT) { /* what a cut has left may look like another */
        reply->output.form = (Form)form->value;
        body_recount(&reply->output);
    }
    if (json_object_get(facts, "rows")) /* and a list that it has left may look like a short one */
        reply->output.rows = json_count_at(facts, "rows");
    body_recount(&reply->errors);
}

void reply_add_counts(const Reply *reply, json_t *object)
{
    json_object_set_new(object, "truncated", json_boolean(reply->is_truncated));
    json_object_set_new(object, "fields_removed", fields_json(reply->removed));
    uint64_t rows = reply->sent.rows + reply_new_rows(reply);
    uint64_t bytes = reply->sent.output_bytes + reply->output.text.size;
    if (reply->is_gathered)
        json_object_update_new(
            object, json_pack("{sI sI}", "rows", (json_int_t)rows, "bytes", (json_int_t)bytes));
    if (reply->is_truncated)
        json_object_update_new(object,
                               json_pack("{sI sI}", "total_rows", (json_int_t)reply->total_rows,
                                         "total_bytes", (json_int_t)reply->total_bytes));
}

void reply_add_evidence(const Reply *reply, json_t *object)
{
    if (reply->is_gathered)
        json_object_set_new(object, "output_sha256", json_string(digest_of_output(reply).hex));
    if (reply->returned)
        json_object_set_new(object, "fields_returned", fields_json(reply->returned));
    json_object_update(object, reply->withheld);
}

void reply_free(Reply *reply)
{
    body_free(&reply->output);
    body_free(&reply->errors);
    body_free(&reply->structured);
    body_free(&reply->attachments);
    buffer_free(&reply->sent.backlogs[0]);
    buffer_free(&reply->sent.backlogs[1]);
    json_decref(reply->removed);
    json_decref(reply->returned);
    json_decref(reply->withheld);
    *reply = (Reply){0};
}
