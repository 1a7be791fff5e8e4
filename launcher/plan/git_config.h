/* The settings in a file of git's configuration. The file may be hostile. */
#pragma once

#include <stdbool.h>

#include "base/file.h"

typedef struct {
    const char *section;    /* in lower case */
    const char *subsection; /* "" where there is none */
    const char *key;        /* in lower case */
    const char *value;      /* NULL for a key alone, which means true */
} GitSetting;
typedef LIST(GitSetting) GitSettings;

/* False where git would refuse the text. The settings up to that place are there even so. */
bool git_config_parse(Arena *arena, Bytes text, GitSettings *settings);
