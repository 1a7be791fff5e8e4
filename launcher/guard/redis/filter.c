#include "guard/redis/filter.h"

#include <fnmatch.h>

#include "base/scrub.h"

#define SECRET_SETTINGS "@(requirepass|masterauth|primaryauth|*-pass|*password*)"

static void add_allowed_keys(const RequestRules *rules, RespValue list, Buffer *out)
{
    SCOPED(buffer_free) Buffer kept = {0};
    size_t count = 0;
    for (RespValue key; (key = resp_next(&list.text)).type;) {
        if (key.type == '$' && rules_allow_key(rules, key.text.data, key.text.size)) {
            resp_add_string(&kept, key.text);
            count++;
        }
    }
    resp_add_header(out, '*', count);
    buffer_add(out, kept.data, kept.size);
}

static void add_settings(RespValue settings, Buffer *out)
{
    SCOPED(arena_free) Arena arena = {0};
    resp_add_header(out, settings.type, settings.count / (settings.type == '%' ? 2 : 1));
    for (RespValue name; (name = resp_next(&settings.text)).type;) {
        const char *start = settings.text.data;
        resp_next(&settings.text);
        resp_add_string(out, name.text);
        /* The server spells a name as it was asked for. */
        if (fnmatch(SECRET_SETTINGS, arena_slice(&arena, name.text.data, name.text.size),
                    FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            resp_add_string(out, word_of(REDACTED));
        else
            buffer_add(out, start, (size_t)(settings.text.data - start));
    }
}

bool filter_reply(const RequestRules *rules, Role role, RespValue reply, Buffer *out)
{
    if (role == ROLE_CONFIG_GET) {
        bool is_pairs = (reply.type == '*' || reply.type == '%') && reply.count % 2 == 0;
        if (is_pairs)
            add_settings(reply, out);
        return is_pairs;
    }
    if (role == ROLE_SCAN) {
        RespValue cursor = resp_next(&reply.text);
        RespValue keys = resp_next(&reply.text);
        if (reply.type != '*' || cursor.type != '$' || keys.type != '*')
            return false;
        resp_add_header(out, '*', 2);
        resp_add_string(out, cursor.text);
        reply = keys;
    }
    if (reply.type == '*')
        add_allowed_keys(rules, reply, out);
    return reply.type == '*';
}
