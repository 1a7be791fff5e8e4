#include "policy/plan/git_config.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/path.h"
#include "base/strings.h"

#define HARMLESS_KEYS                                                                              \
    "@(user.@(name|email)|branch.@(merge|rebase|description)|pull.@(rebase|ff)|"                   \
    "push.@(default|autosetupremote)|core.@(autocrlf|eol|filemode|quotepath|sparsecheckout?(cone)" \
    ")|"                                                                                           \
    "gc.auto|advice.*|color.*)"

typedef struct {
    const char *at;
    const char *end;
    char *out; /* where the next text goes; none is longer than its source, with its ending */
} Reader;

/* A line's end, in either form, and the end of the text are all a newline. */
static char take(Reader *reader)
{
    if (reader->at == reader->end)
        return '\n';
    if (reader->at[0] == '\r' && reader->at[1] == '\n')
        reader->at++;
    return *reader->at++;
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static char take_after_blanks(Reader *reader, char byte)
{
    while (is_blank(byte))
        byte = take(reader);
    return byte;
}

static void skip_line(Reader *reader)
{
    while (take(reader) != '\n')
        continue;
}

/* `*byte` is its first, and becomes the one after it. */
static char *read_name(Reader *reader, char *byte, bool with_dots)
{
    char *name = reader->out;
    for (; isalnum((unsigned char)*byte) || *byte == '-' || (with_dots && *byte == '.');
         *byte = take(reader))
        *reader->out++ = (char)tolower((unsigned char)*byte);
    *reader->out++ = '\0';
    return name;
}

/* [section], [section.subsection] or [section "subsection"] */
static bool read_header(Reader *reader, GitSetting *setting)
{
    char byte = take(reader);
    char *rest = read_name(reader, &byte, true);
    setting->section = strsep(&rest, ".");
    setting->subsection = rest ?: "";
    if (byte == ']')
        return *setting->section;
    if (!is_blank(byte) || take_after_blanks(reader, byte) != '"')
        return false;
    if (rest)
        reader->out[-1] = '.';
    else
        setting->subsection = reader->out;
    while ((byte = take(reader)) != '"') {
        if (byte == '\\')
            byte = take(reader);
        if (byte == '\n')
            return false;
        *reader->out++ = byte;
    }
    *reader->out++ = '\0';
    return take(reader) == ']';
}

static bool read_escape(Reader *reader)
{
    static const char TYPED[] = "tbn\\\"";
    static const char MEANT[] = "\t\b\n\\\"";
    char byte = take(reader);
    const char *known = byte ? strchr(TYPED, byte) : NULL;
    if (known)
        *reader->out++ = MEANT[known - TYPED];
    return known || byte == '\n';
}

static const char *read_value(Reader *reader)
{
    char *value = reader->out;
    char *end = value; /* before the blanks that may turn out to trail */
    bool is_quoted = false;
    for (char byte; (byte = take(reader)) != '\n';) {
        if (!is_quoted && (byte == '#' || byte == ';')) {
            skip_line(reader);
            break;
        }
        if (!is_quoted && is_blank(byte)) {
            if (reader->out > value)
                *reader->out++ = byte;
            continue;
        }
        if (byte == '"')
            is_quoted = !is_quoted;
        else if (byte != '\\')
            *reader->out++ = byte;
        else if (!read_escape(reader))
            return NULL;
        end = reader->out;
    }
    *end = '\0';
    reader->out = end + 1;
    return is_quoted ? NULL : value;
}

static bool read_setting(Reader *reader, char byte, GitSetting *setting)
{
    setting->key = read_name(reader, &byte, false);
    while (byte == ' ' || byte == '\t')
        byte = take(reader);
    setting->value = byte == '=' ? read_value(reader) : NULL;
    return setting->value || byte == '\n';
}

bool git_config_parse(Arena *arena, Bytes text, GitSettings *settings)
{
    Reader reader = {text.data, text.data + text.size, arena_alloc(arena, text.size + 2)};
    GitSetting setting = {"", ""};
    if (starts_with(reader.at, BYTE_ORDER_MARK))
        reader.at += strlen(BYTE_ORDER_MARK);
    while (reader.at < reader.end) {
        char byte = take_after_blanks(&reader, take(&reader));
        if (byte == '#' || byte == ';') {
            skip_line(&reader);
        } else if (byte == '[') {
            if (!read_header(&reader, &setting))
                return false;
        } else if (byte != '\n') {
            if (!isalpha((unsigned char)byte) || !read_setting(&reader, byte, &setting))
                return false;
            list_add(arena, settings, setting);
        }
    }
    return true;
}

/* A branch's remote may also be a path, to a repository with hooks of the tool's. */
static bool names_known_remote(const GitSetting *setting, GitSettings known)
{
    if (!equal(setting->section, "branch") || !equal(setting->key, "remote") || !setting->value)
        return false;
    for_each(remote, known)
        if (equal(remote->section, "remote") && equal(remote->key, "url") &&
            equal(remote->subsection, setting->value))
            return true;
    return equal(setting->value, ".");
}

static GitSettings weighty_among(Arena *arena, GitSettings settings, GitSettings known)
{
    GitSettings weighty = {0};
    for_each(setting, settings) {
        char name[64];
        bool fits =
            snprintf(name, sizeof name, "%s.%s", setting->section, setting->key) < (int)sizeof name;
        if (!(fits && fnmatch(HARMLESS_KEYS, name, FNM_EXTMATCH) == 0) &&
            !names_known_remote(setting, known))
            list_add(arena, &weighty, *setting);
    }
    return weighty;
}

static bool are_equal(const GitSetting *a, const GitSetting *b)
{
    return equal(a->section, b->section) && equal(a->subsection, b->subsection) &&
           equal(a->key, b->key) &&
           (a->value && b->value ? equal(a->value, b->value) : a->value == b->value);
}

bool git_config_change_is_harmless(Arena *arena, Bytes before, Bytes after)
{
    GitSettings old = {0};
    GitSettings new = {0};
    if (strlen(after.data) != after.size || !git_config_parse(arena, before, &old) ||
        !git_config_parse(arena, after, &new))
        return false;
    new = weighty_among(arena, new, old);
    old = weighty_among(arena, old, old);
    for (size_t i = 0; i < old.count && i < new.count; i++)
        if (!are_equal(&old.items[i], &new.items[i]))
            return false;
    return old.count == new.count;
}

static const char *callers_path(bool is_callers, const char *variable)
{
    const char *path = is_callers ? getenv(variable) : NULL;
    return path && *path == '/' ? path : NULL;
}

GitUserFiles git_user_files(Arena *arena, const char *home, bool is_callers)
{
    const char *xdg = callers_path(is_callers, "XDG_CONFIG_HOME");
    const char *folder = xdg    ? path_join(arena, xdg, "git")
                         : home ? path_join(arena, home, GIT_USER_FOLDER)
                                : NULL;
    return (GitUserFiles){folder, folder ? path_join(arena, folder, "config") : NULL,
                          home ? path_join(arena, home, ".gitconfig") : NULL,
                          callers_path(is_callers, "GIT_CONFIG_GLOBAL"),
                          callers_path(is_callers, "GIT_CONFIG_SYSTEM")};
}
