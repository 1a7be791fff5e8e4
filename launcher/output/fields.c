#include "output/fields.h"

#include <ctype.h>
#include <unicase.h>

#include "policy/manifest/data_rules.h"

enum {
    LONGEST_NAME = 64,
    MOST_DIGITS = 3,
};

bool looks_like_name(const char *name, size_t size)
{
    size_t digits = 0;
    for (const unsigned char *at = (const unsigned char *)name; size--; at++) {
        digits += isdigit(*at) != 0;
        if (isascii(*at) && !isalnum(*at) && !(*at && strchr("_-$ ", *at)))
            return false;
    }
    return digits <= MOST_DIGITS;
}

void fields_note(json_t *names, const char *path, size_t size)
{
    if (size <= LONGEST_FIELD && json_object_getn(names, path, size))
        return;
    SCOPED(buffer_free) Buffer shown = {0};
    const char *end = path + size;
    if (size > LONGEST_FIELD || json_object_size(names) >= MOST_FIELD_NAMES)
        buffer_add_text(&shown, "*");
    else if (!size)
        buffer_add_text(&shown, ".");
    for (bool goes_on = !shown.size; goes_on;) {
        const char *dot = memchr(path, '.', (size_t)(end - path));
        size_t length = (size_t)((dot ?: end) - path);
        bool is_name = length <= LONGEST_NAME && looks_like_name(path, length);
        goes_on = is_name && dot; /* the rest of an address would follow its first dot */
        buffer_add(&shown, is_name ? path : "*", is_name ? length + goes_on : 1);
        path += length + goes_on;
    }
    if (!json_object_get(names, buffer_text(&shown)))
        json_object_set_new(names, buffer_text(&shown), json_null());
}

json_t *fields_json(const json_t *names)
{
    json_t *list = json_array();
    const char *name;
    json_t *nothing;
    json_object_foreach((json_t *)names, name, nothing)
        json_array_append_new(list, json_string(name));
    return list;
}

void fields_add_folded(Buffer *folded, const char *name, size_t size)
{
    char *lower = buffer_extend(folded, size);
    bool is_ascii = true;
    for (size_t i = 0; i < size; i++) {
        lower[i] = (char)tolower((unsigned char)name[i]);
        is_ascii &= isascii(name[i]);
    }
    if (is_ascii)
        return;
    buffer_cut(folded, folded->size - size);
    SCOPED_MEMORY char *text =
        allocated(u8_casefold((const uint8_t *)name, size, NULL, UNINORM_NFC, NULL, &size));
    buffer_add(folded, text, size);
}
