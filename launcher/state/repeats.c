#include "state/repeats.h"

static const Word STATES[] = {
    {"begun", REPEAT_BEGUN}, {"done", REPEAT_DONE}, {"settled", REPEAT_SETTLED}, {0}};

static Bytes row_bytes(const json_t *row, const char *column)
{
    return (Bytes){(char *)json_text_at(row, column),
                   json_string_length(json_object_get(row, column))};
}

static Repeat repeat_of(const json_t *row)
{
    const Word *state = word_find(STATES, json_text_at(row, "state"));
    return (Repeat){
        row_text(row, "key"),
        json_text_at(row, "binding"),
        json_text_at(row, "reach_id"),
        json_text_at(row, "tool"),
        row_text(row, "session"),
        json_count_at(row, "ttl"),
        state ? (RepeatState)state->value : REPEAT_BEGUN,
        {json_object_get(row, "facts"), row_bytes(row, "output"), row_bytes(row, "errors")}};
}

Repeat repeat_by_key(Store *store, const char *key)
{
    return repeat_of(SQL_ROW(store, "SELECT * FROM repeats WHERE key = ? AND expires > ?",
                             TEXT(key), NUMBER(store_now(store))));
}

Repeat repeat_by_call(Store *store, const char *reach_id)
{
    return repeat_of(SQL_ROW(store, "SELECT * FROM repeats WHERE reach_id = ? AND expires > ?",
                             TEXT(reach_id), NUMBER(store_now(store))));
}

void repeat_save(Store *store, const Repeat *repeat)
{
    const Kept *kept = &repeat->kept;
    uint64_t expires =
        repeat->state == REPEAT_BEGUN ? INT64_MAX : store_now(store) + repeat->ttl_ms;
    SQL(store, "REPLACE INTO repeats VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", TEXT(repeat->key),
        TEXT(repeat->binding), TEXT(repeat->reach_id), TEXT(repeat->tool), TEXT(repeat->session),
        TEXT(word_name(STATES, (int)repeat->state)), NUMBER(repeat->ttl_ms), NUMBER(expires),
        JSON(json_is_object(kept->facts) ? kept->facts : NULL), BLOB(&kept->output),
        BLOB(&kept->errors));
}

void repeat_forget(Store *store, const Repeat *repeat)
{
    SQL(store, "DELETE FROM repeats WHERE key = ? AND reach_id = ?", TEXT(repeat->key),
        TEXT(repeat->reach_id));
}

void repeats_end_session(Store *store, const char *session)
{
    SQL(store, "DELETE FROM repeats WHERE session = ?", TEXT(session));
}
