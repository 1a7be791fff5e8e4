#include "sandbox/setup/bind.h"

#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "sandbox/setup/landlock.h"

typedef struct {
    Message request;
    int landlock_abi;
} Binding;

static void reply(Message *request, int fault)
{
    SCOPED_FD int socket = message_take_fd(request, BIND_REPLY);
    message_free(request);
    message_send(socket, &(Message){MESSAGE_DONE, fault});
}

/* On a thread of its own, since Landlock's limits cannot be given back. The supervisor asks for one
 * at a time, and the keeper has no other use for its working folder. */
static void *bind_and_reply(void *data)
{
    SCOPED_MEMORY Binding *binding = data;
    Message *request = &binding->request;
    const int *fds = request->fds;
    struct sockaddr_un name = {AF_UNIX};
    size_t length = strnlen(message_text(request, 0), sizeof name.sun_path);
    memcpy(name.sun_path, message_text(request, 0), length);
    bool is_bound = fchdir(fds[BIND_START]) == 0 &&
                    landlock_confine_to_socket(binding->landlock_abi, fds[BIND_FOLDER]);
    umask((mode_t)request->number);
    is_bound = is_bound && bind(fds[BIND_SOCKET], (struct sockaddr *)&name,
                                (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) == 0;
    reply(request, is_bound ? 0 : errno);
    return NULL;
}

void bind_for_tool(Message *request, int landlock_abi)
{
    if (request->fd_count != BIND_FDS || !message_text(request, 0))
        return;
    Binding *binding = allocate(sizeof *binding);
    *binding = (Binding){*request, landlock_abi};
    *request = (Message){0};
    pthread_t thread;
    int fault = pthread_create(&thread, NULL, bind_and_reply, binding);
    if (!fault) {
        pthread_detach(thread);
        return;
    }
    reply(&binding->request, fault);
    free(binding);
}
