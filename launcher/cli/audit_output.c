#include "cli/audit_output.h"

#include <fcntl.h>

#include "base/path.h"
#include "state/folder.h"

static bool fail_to_write(const char *path, Error *error)
{
    return fail(error, REASON_USAGE,
                "cannot write %s: %m; give --output a file that can be written", path);
}

/* It is emptied only once there is something to write. */
static FILE *open_file(const Arguments *arguments, const char *journal_folder, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *path = option_value(arguments, "output");
    if (!path || equal(path, "-"))
        return stdout;
    if (path_within(path_real(&arena, path), path_real(&arena, journal_folder)) &&
        ends_with(path, ".jsonl")) {
        error_set(error, REASON_USAGE, 0, "%s is in the journal's folder; give --output another",
                  path);
        return NULL;
    }
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    struct stat status;
    if (file < 0)
        fail_to_write(path, error);
    else if (fstat(file, &status) == 0 && S_ISREG(status.st_mode))
        fchmod(file, status.st_mode & S_IRWXU); /* of one that was there */
    return file < 0 ? NULL : allocated(fdopen(file, "w"));
}

bool output_open_ahead(Arguments *arguments, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *state;
    return state_folder_locate(&arena, NULL, &state, error) &&
           (arguments->output = open_file(arguments, state, error));
}

FILE *output_open(const Arguments *arguments, const char *journal_folder, Error *error)
{
    FILE *stream = arguments->output ?: open_file(arguments, journal_folder, error);
    if (stream && stream != stdout && ftruncate(fileno(stream), 0) < 0 && errno != EINVAL) {
        fail_to_write(option_value(arguments, "output"), error);
        fclose(stream);
        return NULL;
    }
    return stream;
}

bool output_close(const Arguments *arguments, FILE *stream, Error *error)
{
    bool has_failed = stream != stdout && ferror(stream);
    return stream == stdout || (fclose(stream) == 0 && !has_failed) ||
           fail_to_write(option_value(arguments, "output"), error);
}

bool output_format(Arena *arena, const Arguments *arguments, const Word *formats, int *format,
                   Error *error)
{
    const char *named = option_value(arguments, "format");
    const char *dot = strrchr(option_value(arguments, "output") ?: "", '.');
    *format = ((dot ? word_find(formats, dot + 1) : NULL) ?: formats)->value;
    return !named || option_word(arena, "format", formats, named, format, error);
}
