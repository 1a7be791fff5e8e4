#include "sandbox/supervisor/privileged.h"

#include "sandbox/host/side_files.h"

static bool ask(const Supervisor *supervisor, Message *message)
{
    return message_ask(supervisor->sandbox->launcher, message) && message->kind == MESSAGE_DONE;
}

Resolved privileged_resolve(Supervisor *supervisor, Arena *arena, const char *path, bool follows)
{
    Resolved file = follows ? path_resolve(arena, path) : path_resolve_name(arena, path);
    SCOPED(message_free) Message message = {MESSAGE_RESOLVE, follows, .texts = TEXTS(path)};
    if (file.error == EACCES && *path == '/' && supervisor->sandbox->overrides_modes &&
        ask(supervisor, &message))
        message_resolved(&message, arena, &file);
    return file;
}

bool privileged_make_side_file(Supervisor *supervisor, const char *path)
{
    if (!supervisor->sandbox->has_monitor)
        return side_file_make(path);
    SCOPED(message_free) Message message = {MESSAGE_MAKE_SIDE_FILE, .texts = TEXTS(path)};
    errno = ask(supervisor, &message) ? message.number : ECONNRESET;
    return !errno;
}

void privileged_remove_side_files(Supervisor *supervisor, const char *database)
{
    SCOPED(message_free) Message message = {MESSAGE_REMOVE_SIDE_FILES, .texts = TEXTS(database)};
    if (supervisor->sandbox->has_monitor)
        ask(supervisor, &message);
    else
        side_files_remove(database);
}

int privileged_spare_ring(Supervisor *supervisor)
{
    SCOPED(message_free)
    Message message = {MESSAGE_SPARE_RING, .texts = TEXTS(supervisor->sandbox->launch.id.text)};
    return ask(supervisor, &message) ? message_take_fd(&message, 0) : -1;
}
