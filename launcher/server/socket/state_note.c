#include "server/socket/state_note.h"

#include "base/file.h"
#include "base/path.h"
#include "base/strings.h"
#include "state/folder.h"

#define FOLDER "sockets"

enum {
    LONGEST_NOTE = 64
};

static const char *note_name(Arena *arena, const char *socket)
{
    return state_name_for(arena, FOLDER, path_real(arena, socket));
}

/* Tells it from an earlier socket at its path. NULL where there is none. */
static const char *birth_of(Arena *arena, const char *socket)
{
    struct stat status;
    return stat(socket, &status) < 0 ? NULL
                                     : arena_format(arena, "%lld", (long long)modified_ns(&status));
}

bool socket_note(const char *state_folder, const char *socket, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_FD int folder = state_open_folder(&arena, state_folder, FOLDER, error);
    const char *birth = birth_of(&arena, socket) ?: "";
    return folder >= 0 &&
           (state_put_file(folder, path_name(note_name(&arena, socket)), birth, strlen(birth),
                           false) ||
            fail(error, REASON_STATE_UNAVAILABLE, "cannot write in %s/" FOLDER ": %m; %s",
                 state_folder, state_remedy(errno)));
}

bool socket_is_noted(const char *state_folder, const char *socket)
{
    SCOPED(arena_free) Arena arena = {0};
    Bytes note;
    return read_file(&arena, path_join(&arena, state_folder, note_name(&arena, socket)),
                     LONGEST_NOTE, &note) &&
           equal(note.data, birth_of(&arena, socket) ?: note.data);
}
