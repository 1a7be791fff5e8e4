#include "call/residents.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "call/resident.h"
#include "policy/plan/likeness.h"
#include "state/folder.h"

#define FOLDER "servers"

enum {
    MOST_RESIDENTS = 64,
    OWNER_DIGITS = 12,
    NAME_DIGITS = 40,
};

static void add_part(Buffer *likeness, const char *text)
{
    buffer_add(likeness, text ?: "", strlen(text ?: "") + 1);
}

/* It is keyed, since the secrets' values are part of it. */
static const char *name_for(const Call *call)
{
    const Admission *admission = &call->admission;
    const McpServer *server = manifest_server(&call->manifest, admission->tool->served.server.text);
    const char *key = call->host->residents->key.hex;
    SCOPED(buffer_free) Buffer likeness = {0};
    add_part(&likeness, server->name.text);
    add_part(&likeness, texts_join(&call->result->arena, server->roots));
    add_part(&likeness, server->sampling.value ? "sampling" : NULL);
    add_part(&likeness, server->elicitation.value ? "elicitation" : NULL);
    add_part(&likeness, server->run.sha256.text);
    buffer_add(&likeness, &call->caller.uid, sizeof call->caller.uid);
    buffer_add(&likeness, &admission->who.session.began_ms, sizeof(uint64_t));
    for (size_t i = 0; i < BOUND_NAME_COUNT; i++)
        add_part(&likeness, admission->who.names.all[i]);
    for_each(text, call->variables)
        add_part(&likeness, *text);
    for_each(text, call->logins)
        add_part(&likeness, *text);
    plan_add_likeness(&call->plan, &likeness);
    return arena_format(&call->result->arena, "%.*s-%.*s", OWNER_DIGITS,
                        digest_of(key, strlen(key)).hex, NAME_DIGITS,
                        digest_keyed(key, likeness.data, likeness.size).hex);
}

/* The folder's own path may be too long for a socket's. */
static int open_socket(int folder, const char *name, bool listens)
{
    struct sockaddr_un address = {AF_UNIX};
    const struct sockaddr *any = (const struct sockaddr *)&address;
    snprintf(address.sun_path, sizeof address.sun_path, "%s/%.60s", fd_path(folder).text, name);
    SCOPED_FD int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    bool is_open = listens ? bind(fd, any, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0
                           : connect(fd, any, sizeof address) == 0;
    return fd >= 0 && is_open ? take_fd(&fd) : -1;
}

/* Removes what killed ones have left. Where this Reach has its fill, the one that has been idle
 * longest ends. It is touched, or the next start might pick it again. */
static void make_room(int folder, const char *own)
{
    SCOPED_FOLDER DIR *listing = open_folder(folder, ".");
    SCOPED_FD int oldest = -1;
    char oldest_name[NAME_MAX + 1] = "";
    int64_t oldest_ns = INT64_MAX;
    size_t count = 0;
    for (const struct dirent *entry; listing && (entry = next_entry(listing));) {
        struct stat status;
        SCOPED_FD int fd = open_socket(folder, entry->d_name, false);
        if (fd < 0 && errno == ECONNREFUSED)
            unlinkat(folder, entry->d_name, 0);
        if (fd < 0 || strncmp(entry->d_name, own, OWNER_DIGITS) != 0 ||
            fstatat(folder, entry->d_name, &status, 0) < 0)
            continue;
        count++;
        if (modified_ns(&status) < oldest_ns) {
            oldest_ns = modified_ns(&status);
            replace_fd(&oldest, take_fd(&fd));
            snprintf(oldest_name, sizeof oldest_name, "%s", entry->d_name);
        }
    }
    if (count < MOST_RESIDENTS)
        return;
    utimensat(folder, oldest_name, NULL, 0);
    message_send(oldest, &(Message){MESSAGE_KILL});
}

/* Under a server it is the server's child, since a worker ends with its call. */
static int start_resident(Call *call, int folder, const char *name)
{
    errno = EMFILE;
    if (!call->host->residents->owner)
        return -1;
    make_room(folder, name);
    SCOPED_FD int listener = open_socket(folder, name, true);
    SCOPED_FD int connection = listener < 0 ? -1 : open_socket(folder, name, false);
    bool is_direct = call->host->residents->owner == getpid();
    long child = connection < 0 ? -1
                 : is_direct    ? fork()
                             : syscall(SYS_clone, CLONE_PARENT | SIGCHLD, NULL, NULL, NULL, NULL);
    if (child == 0)
        resident_main(call, listener, folder, name);
    if (child > 0 && is_direct)
        list_add(&call->result->arena, &call->residents, (pid_t)child);
    return child < 0 ? -1 : take_fd(&connection);
}

int residents_connect(Call *call, unsigned *starts, Error *error)
{
    SCOPED_FD int folder =
        state_open_folder(&call->result->arena, call->state_folder, FOLDER, error);
    const char *name = name_for(call);
    int connection = folder < 0 ? -1 : open_socket(folder, name, false);
    if (folder < 0 || connection >= 0)
        return connection;
    if (!state_lock(folder, call->state_folder, error))
        return -1;
    if ((connection = open_socket(folder, name, false)) < 0) {
        connection = start_resident(call, folder, name);
        ++*starts;
    }
    if (connection < 0)
        error_set(error, REASON_PROTECTION_UNAVAILABLE, 0,
                  "cannot start a process for the server: %m; raise the limit on processes, memory "
                  "or descriptors, and keep the state folder where sockets can be made");
    flock(folder, LOCK_UN);
    return connection;
}
