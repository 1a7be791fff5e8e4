/* A file of git's settings. */
#include "base/text.h"
#include "plan/git_config.h"
#include "support.h"

void fuzz(Arena *arena, Bytes input)
{
    GitSettings settings = {0};
    git_config_parse(arena, (Bytes){arena_slice(arena, input.data, input.size), input.size},
                     &settings);
    size_t size = 0;
    for_each(setting, settings) {
        expect(*setting->key &&
               strlen(setting->section) + strlen(setting->subsection) < input.size);
        size += strlen(setting->key) + strlen(setting->value ?: "");
    }
    expect(size <= input.size);
}
