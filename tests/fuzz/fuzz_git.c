/* A file of git's settings. */
#include "base/text.h"
#include "policy/plan/git_config.h"
#include "support.h"

void fuzz(Arena *arena, Bytes input)
{
    GitSettings settings = {0};
    Bytes text = {arena_slice(arena, input.data, input.size), input.size};
    bool is_valid = git_config_parse(arena, text, &settings) && strlen(text.data) == text.size;
    Bytes hooked = {arena_format(arena, "%s\n\n[core]\nhooksPath = x", text.data)};
    hooked.size = strlen(hooked.data);
    expect(git_config_change_is_harmless(arena, text, text) == is_valid);
    expect(!git_config_change_is_harmless(arena, text, hooked));
    size_t size = 0;
    for_each(setting, settings) {
        expect(*setting->key &&
               strlen(setting->section) + strlen(setting->subsection) < input.size);
        size += strlen(setting->key) + strlen(setting->value ?: "");
    }
    expect(size <= input.size);
}
