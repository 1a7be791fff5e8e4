#include "guard/dialer/dialer.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/passing.h"
#include "base/strings.h"
#include "base/threads.h"
#include "policy/plan/proxy.h"
#include "sandbox/setup/filter.h"
#include "sandbox/setup/guard.h"

enum {
    MOST_ADDRESSES = 16,
    NEXT_ADDRESS_MS = 250, /* as in RFC 8305 */
    CONNECT_MS = 30000,
    STACK_BYTES = 512 * 1024,
};

typedef LIST(Address) Addresses;

typedef struct {
    const Plan *plan;
    int guard;
    DialRequest request;
    DialReply reply;
    Arena arena;
} Dial;

static void explain(Dial *dial, DialOutcome outcome, const char *detail)
{
    dial->reply.outcome = outcome;
    snprintf(dial->reply.detail, sizeof dial->reply.detail, "%s", detail);
}

static Addresses resolve(Dial *dial, const char *host)
{
    Addresses found = {0};
    struct addrinfo *list = NULL;
    if (name_is_local(host)) {
        list_add(&dial->arena, &found, address_from_ipv4((struct in_addr){htonl(INADDR_LOOPBACK)}));
        list_add(&dial->arena, &found, in6addr_loopback);
        return found;
    }
    int fault = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &list);
    for (const struct addrinfo *at = fault ? NULL : list; at; at = at->ai_next)
        list_add(&dial->arena, &found,
                 at->ai_family == AF_INET
                     ? address_from_ipv4(((struct sockaddr_in *)at->ai_addr)->sin_addr)
                     : ((struct sockaddr_in6 *)at->ai_addr)->sin6_addr);
    if (fault)
        explain(dial, DIAL_FAILED,
                arena_format(&dial->arena, "%s does not resolve: %s", host, gai_strerror(fault)));
    else
        freeaddrinfo(list);
    return found;
}

/* Where the look-up fails, those that the name had when the call began. */
static Addresses addresses_of(Dial *dial, const Site *site)
{
    Addresses found = resolve(dial, site->host);
    Addresses open = {0};
    for_each(address, found)
        if (site_may_be_at(dial->plan, site, address))
            list_add(&dial->arena, &open, *address);
    if (found.count && !open.count)
        explain(dial, DIAL_REFUSED, address_with_port(&dial->arena, found.items, site->port));
    for_each(route, dial->plan->routes)
        if (!found.count && route_has_site(route, site) &&
            !address_is_placeholder(&route->endpoint.address))
            list_add(&dial->arena, &open, route->endpoint.address);
    return open;
}

static int start_connecting(const Address *address, unsigned port)
{
    struct sockaddr_in ipv4 = {AF_INET, htons((uint16_t)port), {address->s6_addr32[3]}};
    struct sockaddr_in6 ipv6 = {AF_INET6, htons((uint16_t)port), .sin6_addr = *address};
    bool is_ipv4 = address_is_ipv4(address);
    SCOPED_FD int fd = socket(is_ipv4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (fd < 0 || (connect(fd, is_ipv4 ? (struct sockaddr *)&ipv4 : (struct sockaddr *)&ipv6,
                           is_ipv4 ? sizeof ipv4 : sizeof ipv6) < 0 &&
                   errno != EINPROGRESS))
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){true}, sizeof(int));
    setsockopt(fd, SOL_TCP, TCP_NODELAY, &(int){true}, sizeof(int));
    return take_fd(&fd);
}

/* Tries the next address whenever the earlier ones have failed or are slow. Returns the index of
 * the first that answers, or a negated errno. */
static int race(Addresses addresses, unsigned port, struct pollfd *tries)
{
    size_t count = addresses.count < MOST_ADDRESSES ? addresses.count : MOST_ADDRESSES;
    int failure = 0;
    for (size_t started = 0, failed = 0; failed < count;) {
        if (started < count) {
            int fd = start_connecting(&addresses.items[started], port);
            tries[started++] = (struct pollfd){fd < 0 ? -1 : fd, POLLOUT};
            failure = failure ?: fd < 0 ? fd : 0;
            failed += fd < 0;
            if (fd < 0)
                continue;
        }
        if (poll(tries, started, started < count ? NEXT_ADDRESS_MS : CONNECT_MS) <= 0 &&
            started == count)
            return -ETIMEDOUT;
        for (size_t i = 0; i < started; i++) {
            int cause = 0;
            if (!tries[i].revents)
                continue;
            getsockopt(tries[i].fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
            if (!cause)
                return (int)i;
            close_fd(&tries[i].fd);
            failure = failure ?: -cause;
            failed++;
        }
    }
    return failure;
}

static int connect_to_any(Dial *dial, Addresses addresses, const char *host, unsigned port)
{
    struct pollfd tries[MOST_ADDRESSES];
    for (size_t i = 0; i < COUNT(tries); i++)
        tries[i].fd = -1;
    if (!addresses.count)
        return -1;
    int first = race(addresses, port, tries);
    int fd = first < 0 ? -1 : take_fd(&tries[first].fd);
    for (size_t i = 0; i < COUNT(tries); i++)
        close_fd(&tries[i].fd);
    if (first < 0)
        explain(dial, DIAL_FAILED,
                arena_format(&dial->arena, "cannot connect to %s, port %u: %s", host, port,
                             strerror(-first)));
    else
        dial->reply.outcome =
            address_is_loopback(&addresses.items[first]) ? DIALLED_THIS_MACHINE : DIALLED_SERVER;
    return fd;
}

/* The proxy resolves the name too. A wildcard's is still refused where this host can tell. */
static int dial_proxy(Dial *dial, const Site *site)
{
    const Proxy *proxy = &dial->plan->proxy;
    bool is_named = dial->plan->opens_network;
    for_each(route, dial->plan->routes)
        is_named |= route_has_site(route, site) && !endpoint_is_wildcard(&route->endpoint);
    if (!is_named)
        addresses_of(dial, site);
    if (dial->reply.outcome == DIAL_REFUSED)
        return -1;
    int fd = connect_to_any(dial, resolve(dial, proxy->host),
                            arena_format(&dial->arena, "the proxy %s", proxy->host), proxy->port);
    dial->reply.outcome = fd < 0 ? DIAL_FAILED : DIALLED_PROXY;
    return fd;
}

/* The path is resolved, so a symlink in it has come since. */
static int open_socket_file(const char *path)
{
    char found[LONGEST_SITE + 1] = "";
    SCOPED_FD int file = open(path, O_PATH);
    if (file < 0 || readlink(fd_path(file).text, found, LONGEST_SITE) < 0)
        return -1;
    errno = ELOOP;
    return equal(found, path) ? take_fd(&file) : -1;
}

static int dial_socket(Dial *dial, const char *path)
{
    struct sockaddr_un name = {AF_UNIX};
    bool is_abstract = *path == '@';
    SCOPED_FD int file = is_abstract ? -1 : open_socket_file(path);
    snprintf(name.sun_path, sizeof name.sun_path, "%s", is_abstract ? path : fd_path(file).text);
    size_t length = strlen(name.sun_path);
    if (is_abstract)
        *name.sun_path = '\0';
    SCOPED_FD int fd = file < 0 && !is_abstract ? -1 : socket(AF_UNIX, SOCK_STREAM, 0);
    bool is_connected =
        fd >= 0 &&
        connect(fd, (struct sockaddr *)&name,
                (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) == 0 &&
        fcntl(fd, F_SETFL, O_NONBLOCK) == 0;
    explain(dial, is_connected ? DIALLED_THIS_MACHINE : DIAL_FAILED,
            arena_format(&dial->arena, "cannot connect to %s: %m", path));
    return is_connected ? take_fd(&fd) : -1;
}

static int dial_site(Dial *dial, const Site *site)
{
    const Plan *plan = dial->plan;
    bool is_declared = plan->opens_network;
    for_each(route, plan->routes)
        is_declared |=
            !service_is_database(&route->endpoint.service) && route_has_site(route, site);
    explain(dial, DIAL_FAILED, "it is not declared");
    if (!is_declared)
        return -1;
    if (site->protocol == PROTOCOL_UNIX)
        return dial_socket(dial, site->host);
    return dial->request.may_use_proxy && proxy_serves(&plan->proxy, site)
               ? dial_proxy(dial, site)
               : connect_to_any(dial, addresses_of(dial, site), site->host, site->port);
}

static void finish(Dial *dial, int fd)
{
    send_with_fds(dial->guard, &dial->reply, sizeof dial->reply, &fd, fd >= 0);
    arena_free(&dial->arena);
    free(dial);
}

static void *answer(void *argument)
{
    Dial *dial = argument;
    const DialRequest *request = &dial->request;
    SCOPED_FD int fd = dial_site(dial, &(Site){request->protocol, request->host, request->port});
    finish(dial, fd);
    return NULL;
}

static void serve(const Plan *plan, int guard)
{
    for (DialRequest request; receive_with_fds(guard, &request, sizeof request, NULL, 0);) {
        Dial *dial = allocate(sizeof *dial);
        *dial = (Dial){plan, guard, request, {request.ticket}};
        dial->request.host[LONGEST_SITE - 1] = '\0';
        if (thread_start(answer, dial, STACK_BYTES))
            continue;
        explain(dial, DIAL_FAILED, "no thread can be started; raise the limit on processes");
        finish(dial, -1);
    }
}

int dialer_start(const Plan *plan)
{
    SCOPED_FD int own = -1;
    SCOPED_FD int theirs = passing_pair(&own);
    long child = theirs < 0 || prctl(PR_SET_DUMPABLE, 0) < 0
                     ? -1
                     : syscall(SYS_clone, CLONE_PARENT | SIGCHLD, NULL, NULL, NULL, NULL);
    if (child)
        return child < 0 ? -1 : take_fd(&own);
    close(own);
    close(GUARD_LAUNCHER_FD);
    close(GUARD_SUPERVISOR_FD);
    prctl(PR_SET_NAME, "reach-dialer");
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && filter_confine_self(&DIALER_FILTER, &(Error){0}))
        serve(plan, theirs);
    _exit(0);
}
