#include "audit/journal/delivery.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/text.h"
#include "state/folder.h"

#define FOLDER "deliveries"

/* One that a power cut has left empty has had nothing, of any journal. */
static Delivery load(Arena *arena, const char *path)
{
    SCOPED_JSON json_t *saved = json_load_file(path, 0, NULL);
    Delivery delivery = {
        saved ? arena_copy(arena, name_from_json(arena, json_text_at(saved, "to")))
              : "a destination",
        saved ? arena_copy(arena, name_from_json(arena, json_text_at(saved, "journal"))) : NULL,
        .seq = json_count_at(saved, "seq"), .not_before_ms = json_count_at(saved, "not_before_ms"),
        .path = path};
    digest_parse(json_text_at(saved, "identity"), &delivery.identity);
    return delivery;
}

static bool save(const Delivery *delivery)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_JSON json_t *saved =
        json_pack("{so so ss sI sI}", "to", json_name(delivery->to), "journal",
                  json_name(delivery->journal), "identity", delivery->identity.hex, "seq",
                  (json_int_t)delivery->seq, "not_before_ms", (json_int_t)delivery->not_before_ms);
    SCOPED_MEMORY char *text = json_line(saved);
    SCOPED_FD int folder =
        delivery->path ? open(path_parent(&arena, delivery->path), O_PATH | O_CLOEXEC) : -1;
    return folder >= 0 &&
           state_put_file(folder, path_name(delivery->path), text, strlen(text), false);
}

bool delivery_open(Delivery *delivery, Arena *arena, const char *state_folder, const char *key,
                   Error *error)
{
    SCOPED_FD int folder = state_open_folder(arena, state_folder, FOLDER, error);
    if (folder < 0)
        return false;
    const char *journal = path_resolve(arena, path_absolute(arena, delivery->journal)).path;
    const char *name = state_name_for(arena, FOLDER, arena_format(arena, "%s %s", journal, key));
    const char *to = delivery->to;
    *delivery = load(arena, arena_format(arena, "%s/%s.json", state_folder, name));
    bool is_known = delivery->journal;
    delivery->to = to;
    delivery->journal = journal;
    return is_known || save(delivery) ||
           fail(error, REASON_STATE_UNAVAILABLE, "cannot write %s: %m; %s", delivery->path,
                state_remedy(errno));
}

void delivery_advance(Delivery *delivery, Digest identity, uint64_t seq)
{
    if (seq == delivery->seq && equal(identity.hex, delivery->identity.hex))
        return;
    delivery->identity = identity;
    delivery->seq = seq;
    save(delivery);
}

void delivery_postpone(Delivery *delivery, uint64_t until_ms)
{
    delivery->not_before_ms = until_ms;
    save(delivery);
}

typedef LIST(Delivery) Deliveries;

static Deliveries load_all(Arena *arena, const char *home, const char *journal)
{
    Deliveries all = {0};
    SCOPED_FOLDER DIR *folder = open_folder(AT_FDCWD, home);
    for (const struct dirent *entry; folder && (entry = next_entry(folder));) {
        Delivery delivery = load(arena, path_join(arena, home, entry->d_name));
        if (ends_with(entry->d_name, ".json") && equal(delivery.journal ?: journal, journal))
            list_add(arena, &all, delivery);
    }
    return all;
}

void delivery_forget_false_starts(const Delivery *delivery)
{
    SCOPED(arena_free) Arena arena = {0};
    Deliveries all = load_all(&arena, path_parent(&arena, delivery->path), delivery->journal);
    for_each(other, all)
        if (other->journal && !other->seq && starts_with(other->to, "the table ") &&
            ends_with(other->to, strstr(delivery->to, " at ")))
            unlink(other->path);
}

Delivery delivery_furthest_behind(Arena *arena, const char *state_folder, const Reader *reader)
{
    Deliveries all = load_all(arena, path_join(arena, state_folder, FOLDER),
                              path_resolve(arena, reader->folder).path);
    Digest identity = journal_identity(reader->segments.items[0].path);
    Delivery last = {.seq = UINT64_MAX};
    for_each(delivery, all) {
        if (!equal(delivery->identity.hex, identity.hex))
            delivery->seq = 0;
        if (delivery->seq < last.seq)
            last = *delivery;
    }
    return last;
}
