/* The settings in a file of git's configuration. The file may be hostile. */
#pragma once

#include <stdbool.h>

#include "base/file.h"

/* The name of a work tree's own settings. All names that start so are denied, which gives the
 * broker a place for a draft that the tool cannot touch. */
#define GIT_DRAFT "config.worktree"

/* Beneath a home folder. */
#define GIT_USER_FOLDER ".config/git"

typedef struct {
    const char *section;    /* in lower case */
    const char *subsection; /* "" where there is none */
    const char *key;        /* in lower case */
    const char *value;      /* NULL for a key alone, which means true */
} GitSetting;
typedef LIST(GitSetting) GitSettings;

/* False where git would refuse the text. The settings up to that place are there even so. */
bool git_config_parse(Arena *arena, Bytes text, GitSettings *settings);
/* Whether the texts differ only in settings by which git runs nothing, and sends nothing to a new
 * place: such as the user's name, or the branch that another one tracks. */
bool git_config_change_is_harmless(Arena *arena, Bytes before, Bytes after);

/* Where git finds a user's settings. Each may be NULL. */
typedef struct {
    const char *folder;
    const char *in_folder;
    const char *in_home;
    const char *global; /* $GIT_CONFIG_GLOBAL, which git reads in place of those two */
    const char *system; /* $GIT_CONFIG_SYSTEM */
} GitUserFiles;

/* `home` may be NULL. `is_callers` says that this process's environment is that user's. */
GitUserFiles git_user_files(Arena *arena, const char *home, bool is_callers);
