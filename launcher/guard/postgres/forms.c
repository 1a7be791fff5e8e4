#include "guard/postgres/forms.h"

#include <ctype.h>

enum {
    BUCKETS = 512,
    MOST_FORMS = 1024,
    LONGEST_KEPT = 16 * 1024,
    MOST_DIGITS = 9, /* so that it is an integer to the scanner, whatever they are */
};

typedef struct Kept {
    struct Kept *older;
    FormKey key;
    Stretches holes; /* each is a whole token: an integer, or a string that needs no escape */
    Form form;
} Kept;

struct Forms {
    Arena arena;
    size_t count;
    Kept *buckets[BUCKETS];
};

/* It only has to be the same for texts that fit each other. */
static size_t bucket_of(const char *text)
{
    uint32_t hash = 0;
    bool is_quoted = false;
    for (const char *at = text; *at && at < text + LONGEST_KEPT; at++) {
        is_quoted ^= *at == '\'';
        if (!is_quoted && !isdigit((unsigned char)*at))
            hash = hash * 31 + (unsigned char)*at;
    }
    return hash % BUCKETS;
}

/* The size of the value at `text` that is of the same kind as `model`; or 0. */
static size_t value_size(const char *text, char model)
{
    size_t digits = strspn(text, "0123456789");
    if (model != '\'')
        return digits <= MOST_DIGITS ? digits : 0;
    size_t inside = *text == '\'' ? strcspn(text + 1, "'\\") : 0;
    return *text == '\'' && text[inside + 1] == '\'' ? inside + 2 : 0;
}

/* All around the holes is the same, so the scanner cuts it at the same places. */
static bool fits(const Kept *kept, const char *text)
{
    size_t at = 0;
    for_each(hole, kept->holes) {
        if (strncmp(kept->key.text + at, text, hole->start - at) != 0)
            return false;
        text += hole->start - at;
        size_t size = value_size(text, kept->key.text[hole->start]);
        if (!size)
            return false;
        text += size;
        at = hole->start + hole->size;
    }
    return equal(kept->key.text + at, text);
}

Form *forms_find(const Forms *forms, FormKey key)
{
    for (Kept *kept = forms ? forms->buckets[bucket_of(key.text)] : NULL; kept; kept = kept->older)
        if (kept->key.is_prepared == key.is_prepared && kept->key.types.size == key.types.size &&
            (!key.types.size || !memcmp(kept->key.types.data, key.types.data, key.types.size)) &&
            fits(kept, key.text))
            return &kept->form;
    return NULL;
}

/* After UESCAPE, a string decides what a name is. */
static Stretches holes_in(Arena *arena, const Tokens *tokens)
{
    Stretches holes = {0};
    for_each(token, tokens->list) {
        const char *start = tokens->text + token->start;
        Stretch hole = {token->start, token->end - token->start};
        if (token->kind == PG_QUERY__TOKEN__UESCAPE)
            return (Stretches){0};
        if ((token->kind == PG_QUERY__TOKEN__ICONST || token->kind == PG_QUERY__TOKEN__SCONST) &&
            value_size(start, *start) == hole.size)
            list_add(arena, &holes, hole);
    }
    return holes;
}

Form *forms_keep(Forms **all, FormKey key, const Tokens *tokens, Form *form)
{
    if (strnlen(key.text, LONGEST_KEPT) + key.types.size >= LONGEST_KEPT)
        return form;
    if (*all && (*all)->count == MOST_FORMS)
        forms_free(all);
    Forms *forms = *all = *all ?: allocate(sizeof **all);
    Arena *arena = &forms->arena;
    Kept **bucket = &forms->buckets[bucket_of(key.text)];
    Kept *kept = arena_alloc(arena, sizeof *kept);
    *kept = (Kept){*bucket, key, tokens ? holes_in(arena, tokens) : (Stretches){0}, *form};
    kept->key.text = arena_copy(arena, key.text);
    kept->key.types.data = arena_slice(arena, key.types.data ?: "", key.types.size);
    kept->form.replacement = form->replacement ? arena_copy(arena, form->replacement) : NULL;
    kept->form.shown = form->shown ? arena_copy(arena, form->shown) : NULL;
    kept->form.targets = (Strings){0};
    for_each(target, form->targets)
        list_add(arena, &kept->form.targets, arena_copy(arena, *target));
    forms->count++;
    *bucket = kept;
    return &kept->form;
}

void forms_free(Forms **forms)
{
    if (*forms)
        arena_free(&(*forms)->arena);
    free(*forms);
    *forms = NULL;
}
