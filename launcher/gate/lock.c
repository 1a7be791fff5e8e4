/* One call at a time for one value of an argument. Each value is a byte of one file, locked through
 * the launcher's descriptor, so the kernel frees it however the launcher ends. */
#include <fcntl.h>

#include "base/value.h"
#include "gate/gate.h"
#include "state/folder.h"

#define LOCKS_FILE "locks"

enum {
    MOST_LOCKS = 1000
};

static bool cannot_lock(const Admission *admission, Error *error)
{
    return fail(error, REASON_STATE_UNAVAILABLE,
                "cannot lock in %s/" STORE_FOLDER "/" LOCKS_FILE ": %m; %s",
                admission->store->state_folder, state_remedy(errno));
}

static bool open_locks(Admission *admission, Error *error)
{
    if (admission->holds_locks)
        return true;
    SCOPED_FD int folder = store_open_folder(admission->store, error);
    if (folder < 0)
        return false;
    admission->locks = state_open_file(folder, LOCKS_FILE, O_RDWR);
    admission->holds_locks = admission->locks >= 0;
    return admission->holds_locks || cannot_lock(admission, error);
}

static bool take(Admission *admission, const Text *name, const json_t *value, Error *error)
{
    Arena *arena = admission->arena;
    if (admission->store->is_in_memory)
        return true;
    const char *entity =
        arena_format(arena, "%s,%s", name->text,
                     json_is_string(value) ? json_string_value(value) : value_key(arena, value));
    struct flock byte = {.l_type = F_WRLCK, .l_start = digest_number(entity), .l_len = 1};
    bool only_looks = admission->request->only_checks;
    if (!open_locks(admission, error))
        return false;
    int result = fcntl(admission->locks, only_looks ? F_OFD_GETLK : F_OFD_SETLK, &byte);
    if (result < 0 && errno != EAGAIN && errno != EACCES)
        return cannot_lock(admission, error);
    return (result == 0 && (!only_looks || byte.l_type == F_UNLCK)) ||
           fail_at(error, REASON_ENTITY_LOCKED, name->line,
                   "another call is at work on this `%s`; let it end, and look at what it did "
                   "before trying again",
                   name->text);
}

/* A tool may read `ID` as `id`, or `[[7]]` as 7. */
bool entity_is_named(const json_t *arguments, Text name, const char *role, Error *error)
{
    const json_t *argument = json_object_get(arguments, name.text);
    bool is_plain = value_item(argument, 0) && json_array_size(argument) <= MOST_LOCKS;
    const json_t *item;
    for (size_t i = 0; (item = value_item(argument, i)); i++)
        is_plain = is_plain && (json_is_string(item) || json_is_number(item));
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)arguments, key, value)
        is_plain = is_plain && (equal(key, name.text) || strcasecmp(key, name.text) != 0);
    return is_plain || fail_at(error, REASON_SCHEMA_MISMATCH, name.line,
                               "the argument `%s` %s; give it 1 to %d values, each a string or a "
                               "number, under that one spelling",
                               name.text, role, MOST_LOCKS);
}

bool gate_lock(Admission *admission, Error *error)
{
    for_each(name, admission->tool->locks) {
        if (!entity_is_named(admission->arguments, *name, "says what the call locks", error))
            return false;
        const json_t *argument = json_object_get(admission->arguments, name->text);
        const json_t *item;
        for (size_t i = 0; (item = value_item(argument, i)); i++)
            if (!take(admission, name, item, error))
                return false;
    }
    return true;
}
