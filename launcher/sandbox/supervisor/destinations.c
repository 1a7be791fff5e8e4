#include "sandbox/supervisor/destinations.h"

#include <fcntl.h>
#include <linux/netlink.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/strings.h"
#include "sandbox/supervisor/judge.h"
#include "sandbox/supervisor/peers.h"

#define PATH_OFFSET offsetof(struct sockaddr_un, sun_path)

static size_t name_length(const Destination *destination)
{
    return destination->size - PATH_OFFSET;
}

static int set_name(Destination *destination, const char *name)
{
    size_t length = strlen(name);
    if (length > sizeof destination->local.sun_path)
        return -ENAMETOOLONG;
    memcpy(destination->local.sun_path, name, length);
    destination->size = (socklen_t)(PATH_OFFSET + length);
    return 0;
}

static const char *path_in(PendingSyscall *pending, const Destination *destination)
{
    return arena_slice(&pending->arena, destination->local.sun_path, name_length(destination));
}

/* As `ss` prints it, less the padding that some runtimes add. */
static const char *abstract_name(PendingSyscall *pending, const Destination *destination)
{
    size_t length = name_length(destination);
    while (length > 1 && !destination->local.sun_path[length - 1])
        length--;
    char *name = arena_slice(&pending->arena, destination->local.sun_path, length ?: 1);
    for (size_t i = 0; i < (length ?: 1); i++)
        name[i] = (char)(name[i] ?: '@');
    return name;
}

static const char *own_prefix(PendingSyscall *pending)
{
    return arena_format(&pending->arena, "@reach-%s/", reach_id_tail(pending->plan->id));
}

/* Abstract names are the whole host's. Under a prefix, the call's own can take no one else's. */
static int set_own_abstract_name(PendingSyscall *pending, Destination *destination,
                                 const char *name)
{
    int fault =
        set_name(destination, arena_format(&pending->arena, "%s%s", own_prefix(pending), name + 1));
    destination->local.sun_path[0] = '\0';
    return fault;
}

static int judge_abstract(PendingSyscall *pending, Destination *destination)
{
    Peer peer = {PROTOCOL_UNIX, .path = abstract_name(pending, destination)};
    if (starts_with(peer.path, own_prefix(pending)))
        return 0;
    if (is_own_peer(pending->supervisor, &peer))
        return endpoint_to_listen(pending->plan, &peer)
                   ? 0
                   : set_own_abstract_name(pending, destination, peer.path);
    return judge_peer(pending, &peer, NULL);
}

static bool is_own_socket_file(PendingSyscall *pending, const Found *found)
{
    const Supervisor *supervisor = pending->supervisor;
    const Grant *grant = weigh(pending, found, RIGHT_SOCKET).grant;
    bool is_own = grant && grant->origin == ORIGIN_PRIVATE;
    for (size_t i = 0; i < supervisor->own_socket_file_count && !is_own; i++) {
        struct stat status;
        is_own = fstat(supervisor->own_socket_files[i], &status) == 0 &&
                 same_file(&status, &found->status);
    }
    return is_own;
}

static void add_own_socket_file(Supervisor *supervisor, const Found *found)
{
    struct stat status;
    for (size_t i = supervisor->own_socket_file_count; i-- > 0;)
        if (fstat(supervisor->own_socket_files[i], &status) == 0 && !status.st_nlink)
            replace_fd(&supervisor->own_socket_files[i],
                       supervisor->own_socket_files[--supervisor->own_socket_file_count]);
    SCOPED_FD int fd = openat(found->folder, found->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && supervisor->own_socket_file_count < MAX_OWN_SOCKETS)
        supervisor->own_socket_files[supervisor->own_socket_file_count++] = take_fd(&fd);
}

static int check_family(const Destination *destination)
{
    return destination->any.sa_family == AF_UNIX && destination->size <= sizeof destination->local
               ? 0
               : -EINVAL;
}

static int judge_local_destination(PendingSyscall *pending, Destination *destination)
{
    if (check_family(destination) || !name_length(destination))
        return -EINVAL;
    if (!*destination->local.sun_path)
        return judge_abstract(pending, destination);

    SCOPED(found_close) Found found = NOT_FOUND;
    int fault = find(pending, (Lookup){AT_FDCWD, path_in(pending, destination), LOOKUP_FOLLOW},
                     RIGHT_READ, &found);
    if (fault || found.fd < 0 || !S_ISSOCK(found.status.st_mode))
        return fault ?: found.fd < 0 ? -ENOENT : -ECONNREFUSED;
    if (!is_own_socket_file(pending, &found))
        fault = judge_peer(pending, &(Peer){PROTOCOL_UNIX, .path = found.path},
                           plan_deny_at(pending->plan, found.path, RIGHT_READ));
    destination->file = take_fd(&found.fd);
    return fault ?: set_name(destination, fd_path(destination->file).text);
}

static long bind_abstract(PendingSyscall *pending, const Socket *socket, Destination *name)
{
    Peer peer = {PROTOCOL_UNIX, .path = abstract_name(pending, name)};
    bool is_automatic = !name_length(name);
    if (is_automatic)
        peer.path =
            arena_format(&pending->arena, "@%llx", (unsigned long long)pending->notification.id);
    long answer = endpoint_to_listen(pending->plan, &peer)
                      ? 0
                      : set_own_abstract_name(pending, name, peer.path);
    answer = answer ?: answer_from(bind(socket->fd, &name->any, name->size));
    if (!answer && !is_automatic)
        add_own_peer(pending, socket, &peer);
    return answer;
}

long bind_local(PendingSyscall *pending, const Socket *socket, Destination *name)
{
    if (check_family(name))
        return -EINVAL;
    if (!name_length(name) || !*name->local.sun_path)
        return bind_abstract(pending, socket, name);

    SCOPED(found_close) Found found = NOT_FOUND;
    int fault =
        find(pending, (Lookup){AT_FDCWD, path_in(pending, name), LOOKUP_NAME}, RIGHT_NAME, &found);
    if (fault || found.fd >= 0)
        return fault ?: -EADDRINUSE;
    Verdict verdict = weigh(pending, &found, RIGHT_SOCKET);
    if (!verdict.is_allowed) {
        Peer peer = {PROTOCOL_UNIX, .path = found.path};
        report_refusal(
            pending,
            (Attempt){OPERATION_LISTEN, found.path, .deny_rule = verdict.deny_rule, .peer = &peer},
            "broker");
        return -EACCES;
    }
    /* The path is looked up again. Where a deny rule may lie beneath the folder, it has to be one
     * that only the broker can change: the resolved one, or else the bare name. */
    bool is_bare = equal(path_in(pending, name), found.name);
    SCOPED_FD int cwd = verdict.is_in_kernel ? lookup_start(pending, AT_FDCWD) : -1;
    if (cwd < 0 && !is_bare && set_name(name, found.path))
        set_name(name, found.name);
    long answer = broker_bind_path(pending->supervisor->sandbox, &pending->notification, socket,
                                   name, cwd >= 0 ? cwd : found.folder, found.folder);
    if (!answer && verdict.grant->origin != ORIGIN_PRIVATE)
        add_own_socket_file(pending->supervisor, &found);
    return answer;
}

bool find_stream_peer(PendingSyscall *pending, const Socket *socket, Destination *destination,
                      Peer *peer)
{
    if (socket->type != SOCK_STREAM)
        return false;
    if (socket->domain != AF_UNIX)
        return !read_ip_peer(socket, destination, peer);
    if (check_family(destination) || !name_length(destination))
        return false;
    if (!*destination->local.sun_path) {
        *peer = (Peer){PROTOCOL_UNIX, .path = abstract_name(pending, destination)};
        return true;
    }
    SCOPED(found_close) Found found = NOT_FOUND;
    if (lookup_path(pending, (Lookup){AT_FDCWD, path_in(pending, destination), LOOKUP_FOLLOW},
                    &found) ||
        found.fd < 0 || !S_ISSOCK(found.status.st_mode) || found.is_foreign ||
        is_own_socket_file(pending, &found) ||
        plan_deny_at(pending->plan, found.path, RIGHT_READ) ||
        plan_deny_on_links(pending->plan, found.links, RIGHT_READ))
        return false;
    *peer = (Peer){PROTOCOL_UNIX, .path = found.path};
    destination->file = take_fd(&found.fd);
    return !set_name(destination, fd_path(destination->file).text);
}

int judge_destination(PendingSyscall *pending, const Socket *socket, Destination *destination)
{
    if (socket->domain == AF_UNIX)
        return judge_local_destination(pending, destination);
    if (socket->domain == AF_NETLINK) {
        const struct sockaddr_nl *address = (const struct sockaddr_nl *)&destination->storage;
        return address->nl_pid || address->nl_groups
                   ? (int)refuse_syscall(pending, EPERM, ADVICE_NETLINK)
                   : 0;
    }
    Peer peer;
    int fault = read_ip_peer(socket, destination, &peer);
    if (fault ||
        (!endpoint_for(pending->plan->connects, &peer) && is_own_peer(pending->supervisor, &peer)))
        return fault;
    return judge_peer(pending, &peer, NULL);
}
