#include "state/repeats.h"

#include "state/sqlite/database.h"

static const Word STATES[] = {
    {"reserved", REPEAT_RESERVED},
    {"begun", REPEAT_BEGUN},
    {"done", REPEAT_DONE},
    {"settled", REPEAT_SETTLED},
    {0},
};

static Bytes row_bytes(const json_t *row, const char *column)
{
    return (Bytes){(char *)json_text_at(row, column),
                   json_string_length(json_object_get(row, column))};
}

static Repeat repeat_of(const json_t *row)
{
    const Word *state = word_find(STATES, json_text_at(row, "state"));
    return (Repeat){
        json_string_at(row, "key"),
        json_text_at(row, "binding"),
        json_text_at(row, "reach_id"),
        json_text_at(row, "tool"),
        json_string_at(row, "session"),
        json_count_at(row, "ttl"),
        state ? (RepeatState)state->value : REPEAT_BEGUN,
        {json_object_get(row, "facts"), row_bytes(row, "output"), row_bytes(row, "errors")},
        (int64_t)json_count_at(row, "project"),
        row_bytes(row, "manifest").size ? json_string_at(row, "manifest") : NULL};
}

Repeat repeat_by_key(Store *store, const char *key, int64_t former)
{
    return repeat_of(SQL_ROW(
        store,
        "SELECT * FROM repeats WHERE key = ? AND project IN (?, ?, 0) AND expires > ? LIMIT 1",
        TEXT(key), NUMBER(store->project), NUMBER(former), NUMBER(store_now(store))));
}

Strings repeat_holders(Store *store, const char *key)
{
    return rows_texts(store,
                      SQL(store,
                          "SELECT manifest FROM repeats WHERE key = ? AND expires > ? AND "
                          "length(manifest) AND state != 'reserved'",
                          TEXT(key), NUMBER(store_now(store))),
                      "manifest");
}

Repeat repeat_by_call(Store *store, const char *reach_id)
{
    return repeat_of(SQL_ROW(store, "SELECT * FROM repeats WHERE reach_id = ? AND expires > ?",
                             TEXT(reach_id), NUMBER(store_now(store))));
}

void repeat_save(Store *store, const Repeat *repeat)
{
    const StoredResult *kept = &repeat->kept;
    uint64_t expires =
        repeat->state <= REPEAT_BEGUN ? INT64_MAX : store_now(store) + repeat->ttl_ms;
    Bytes manifest = {(char *)repeat->manifest, strlen(repeat->manifest ?: "")};
    SQL(store, "REPLACE INTO repeats VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        TEXT(repeat->key), NUMBER(repeat->project), BLOB(&manifest), TEXT(repeat->binding),
        TEXT(repeat->reach_id), TEXT(repeat->tool), TEXT(repeat->session),
        TEXT(word_name(STATES, (int)repeat->state)), NUMBER(repeat->ttl_ms), NUMBER(expires),
        JSON(json_is_object(kept->facts) ? kept->facts : NULL), BLOB(&kept->output),
        BLOB(&kept->errors));
}

void repeat_forget(Store *store, const Repeat *repeat)
{
    SQL(store, "DELETE FROM repeats WHERE key = ? AND reach_id = ?", TEXT(repeat->key),
        TEXT(repeat->reach_id));
}
