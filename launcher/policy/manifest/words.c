#include "policy/manifest/words.h"

#include "base/text.h"
#include "policy/manifest/model.h"

const Word FLAG_WORDS[] = {
    {"true", true}, {"false", false}, {"yes", true}, {"no", false},
    {"on", true},   {"off", false},   {0},
};

const Word LEVEL_WORDS[] = {
    {"read", LEVEL_READ},
    {"write", LEVEL_WRITE},
    {"admin", LEVEL_ADMIN},
    {0},
};

const Word SIDE_EFFECT_WORDS[] = {
    {"true", true},
    {"false", false},
    {"yes", true},
    {"no", false},
    {"none", false},
    {"read", false},
    {"write", SIDE_EFFECT_WRITE},
    {0},
};

const Word STDIN_WORDS[] = {
    {"args", STDIN_ARGS},
    {"inherit", STDIN_INHERIT},
    {"none", STDIN_NONE},
    {0},
};

const Word ON_VIOLATION_WORDS[] = {
    {"fail", ON_VIOLATION_FAIL},
    {"kill", ON_VIOLATION_KILL},
    {"warn", ON_VIOLATION_WARN},
    {0},
};

const Word SYNC_WORDS[] = {
    {"side_effects", SYNC_SIDE_EFFECTS},
    {"always", SYNC_ALWAYS},
    {"never", SYNC_NEVER},
    {0},
};

const Word MASK_WORDS[] = {{"middle", MASK_MIDDLE}, {"hash", MASK_HASH}, {"full", MASK_FULL}, {0}};

const Word CONSEQUENCE_WORDS[] = {{"mask", THEN_MASK}, {"approve", THEN_APPROVE}, {0}};

const Word FIELD_WORDS[] = {
    {"tool", FIELD_TOOL},
    {"status", FIELD_STATUS},
    {"reason", FIELD_REASON},
    {"session", FIELD_SESSION},
    {"agent", FIELD_AGENT},
    {"user", FIELD_USER},
    {"role", FIELD_ROLE},
    {"environment", FIELD_ENVIRONMENT},
    {"request_id", FIELD_REQUEST_ID},
    {"chain_id", FIELD_CHAIN_ID},
    {0},
};

const char *word_advice(Arena *arena, const Word *words, const char *typed)
{
    Spelling spelling = {.typed = typed};
    const char *names = "";
    for (const Word *word = words; word->word; word++) {
        spelling_offer(&spelling, word->word);
        if (word_name(words, word->value) == word->word)
            names = arena_join(arena, names, ", ", word->word);
    }
    return arena_format(arena, "use one of %s%s", names, spelling_advice(arena, &spelling, ""));
}
