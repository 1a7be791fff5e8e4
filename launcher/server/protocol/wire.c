#include "server/protocol/wire.h"

#include <math.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "base/pause.h"

enum {
    READER_TIMEOUT_US = 60 * 1000 * 1000,
    ANSWER_TIMEOUT_US = 10 * READER_TIMEOUT_US,
    LONGEST_ANSWER = 8 * 1024 * 1024,
    LONGEST_PROGRESS_MESSAGE = 256, /* even escaped, the kernel takes the line in one piece */
};

const char *const WIRE_SIZES[] = {"stdout_bytes", "stderr_bytes", "notes_bytes"};

Buffer *wire_part(CallOutput *printed, size_t index)
{
    return (Buffer *[]){&printed->output, &printed->errors, &printed->notes}[index];
}

static bool send_by(int fd, const Buffer *bytes, uint64_t deadline_us)
{
    for (size_t done = 0; done < bytes->size;) {
        ssize_t sent =
            send(fd, bytes->data + done, bytes->size - done, MSG_DONTWAIT | MSG_NOSIGNAL);
        uint64_t now = monotonic_us();
        if (sent >= 0)
            done += (size_t)sent;
        else if (errno != EAGAIN || now >= deadline_us)
            return false;
        else
            poll(&(struct pollfd){fd, POLLOUT}, 1, (int)((deadline_us - now) / 1000) + 1);
    }
    return true;
}

static bool send_event(int fd, json_t *event)
{
    SCOPED(buffer_free) Buffer line = {0};
    buffer_add_json(&line, event);
    json_decref(event);
    return send_by(fd, &line, 0);
}

bool wire_send_ready(int fd)
{
    return send_event(fd, json_pack("{ss}", "event", WIRE_READY));
}

void wire_send_waiting(int fd, const char *approval_id)
{
    send_event(fd, json_pack("{ss ss}", "event", WIRE_WAITING, "approval_id", approval_id));
}

/* A Unix socket is writable only while it is mostly empty, so the other events keep their room. */
void wire_send_progress(int fd, double progress, double total, const char *message)
{
    struct pollfd room = {fd, POLLOUT};
    if (!isfinite(progress) || poll(&room, 1, 0) <= 0 || room.revents != POLLOUT)
        return;
    send_event(fd,
               json_pack("{ss sf so* so*}", "event", WIRE_PROGRESS, "progress", progress, "total",
                         total > 0 ? json_real(total) : NULL, "message",
                         message ? json_output(message, strnlen(message, LONGEST_PROGRESS_MESSAGE))
                                 : NULL));
}

/* An answer that came late would be taken for signals. */
json_t *wire_ask(int fd, json_t *request)
{
    SCOPED_JSON json_t *event = json_pack("{ss sO}", "event", WIRE_REQUEST, "request", request);
    SCOPED(buffer_free) Buffer line = {0};
    buffer_add_json(&line, event);
    uint64_t deadline_us = monotonic_us() + ANSWER_TIMEOUT_US;
    bool goes_on = send_by(fd, &line, monotonic_us() + READER_TIMEOUT_US);
    buffer_cut(&line, 0);
    sigset_t ending = pause_ending_signals();
    SCOPED_FD int signals = signalfd(-1, &ending, SFD_CLOEXEC);
    struct pollfd events[] = {{fd, POLLIN}, {signals, POLLIN}};
    for (uint64_t now; goes_on && (!line.size || line.data[line.size - 1] != '\n');)
        goes_on = (now = monotonic_us()) < deadline_us && line.size <= LONGEST_ANSWER &&
                  poll(events, COUNT(events), (int)((deadline_us - now) / 1000)) > 0 &&
                  !events[1].revents && buffer_read(&line, fd) > 0;
    SCOPED_JSON json_t *answer = goes_on ? json_loadb(line.data, line.size, 0, NULL) : NULL;
    const char *key = json_object_get(answer, "result") ? "result" : "error";
    if (!json_is_object(json_object_get(answer, key)))
        shutdown(fd, SHUT_RDWR);
    return json_pack("{sO}", key, json_object_get(answer, key));
}

void wire_send_error(int fd, const Error *error)
{
    send_event(fd, json_pack("{ss ss so}", "event", WIRE_ERROR, "reason", error_name(error),
                             "message", json_name(error->message)));
}

void wire_send_done(int fd, CallOutput *printed, json_t *question)
{
    SCOPED_JSON json_t *event =
        json_pack("{ss si ss* sO*}", "event", WIRE_DONE, "exit_status", printed->exit_status,
                  "reach_id", *printed->id.text ? printed->id.text : NULL, "question", question);
    SCOPED(buffer_free) Buffer all = {0};
    for (size_t i = 0; i < COUNT(WIRE_SIZES); i++)
        json_object_set_new(event, WIRE_SIZES[i],
                            json_integer((json_int_t)wire_part(printed, i)->size));
    buffer_add_json(&all, event);
    for (size_t i = 0; i < COUNT(WIRE_SIZES); i++) {
        Buffer *part = wire_part(printed, i);
        buffer_add(&all, buffer_text(part), part->size);
        buffer_free(part);
    }
    send_by(fd, &all, monotonic_us() + READER_TIMEOUT_US);
}
