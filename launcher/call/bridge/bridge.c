#include "call/bridge/bridge.h"

#include <limits.h>
#include <poll.h>
#include <sys/param.h>

#include "base/clock.h"
#include "call/bridge/transfer.h"

typedef struct {
    Session session;
    CURLM *multi;
    Transfer *transfers;
    Buffer input;
    size_t searched; /* for a line's end */
    bool is_dismissed;
} Bridge;

static void start(Bridge *bridge, Transfer *transfer)
{
    transfer->next = bridge->transfers;
    bridge->transfers = transfer;
    curl_multi_add_handle(bridge->multi, transfer->curl);
}

static void drop(Bridge *bridge, Transfer *transfer)
{
    for (Transfer **place = &bridge->transfers; *place; place = &(*place)->next)
        if (*place == transfer) {
            *place = transfer->next;
            break;
        }
    curl_multi_remove_handle(bridge->multi, transfer->curl);
    transfer_free(transfer);
}

static void cancel(Bridge *bridge, const json_t *id)
{
    for (Transfer *transfer = bridge->transfers; transfer; transfer = transfer->next)
        if (json_equal(json_object_get(transfer->message.whole, "id"), id))
            return drop(bridge, transfer);
}

/* Where there was no handshake, closing the request is the whole of a cancellation. */
static void take_line(Bridge *bridge, const char *line, size_t size)
{
    Transfer *transfer = transfer_make(&bridge->session, line, size);
    if (!transfer)
        return;
    bool cancels = equal(transfer->message.method ?: "", "notifications/cancelled");
    if (cancels)
        cancel(bridge,
               json_object_get(json_object_get(transfer->message.whole, "params"), "requestId"));
    bridge->is_dismissed |= equal(transfer->message.method ?: "", BRIDGE_END);
    if (bridge->is_dismissed || (cancels && !bridge->session.version))
        transfer_free(transfer);
    else
        start(bridge, transfer);
}

/* What follows a notification counts on the server having heard it, and could overtake it. */
static bool is_notifying(const Bridge *bridge)
{
    return bridge->transfers && !bridge->transfers->message.id.start;
}

static void take_lines(Bridge *bridge)
{
    Buffer *input = &bridge->input;
    while (!is_notifying(bridge) && bridge->searched < input->size) {
        const char *end = strchr(input->data + bridge->searched, '\n');
        bridge->searched = end ? 0 : input->size;
        if (end) {
            size_t size = (size_t)(end + 1 - input->data);
            take_line(bridge, input->data, size);
            buffer_drop(input, size);
        }
    }
}

static void end_finished(Bridge *bridge)
{
    int left;
    for (const CURLMsg *news; (news = curl_multi_info_read(bridge->multi, &left));) {
        Transfer *transfer;
        curl_easy_getinfo(news->easy_handle, CURLINFO_PRIVATE, &transfer);
        if (transfer_end(transfer, news->data.result))
            drop(bridge, transfer);
        else
            curl_multi_remove_handle(bridge->multi, transfer->curl);
    }
}

/* Returns the milliseconds until the next is due. */
static int serve_due(Bridge *bridge)
{
    uint64_t now = monotonic_us();
    uint64_t wait_ms = INT_MAX;
    for (Transfer *next, *transfer = bridge->transfers; transfer; transfer = next) {
        next = transfer->next;
        if (transfer->due_us > now) {
            wait_ms = MIN(wait_ms, (transfer->due_us - now) / 1000 + 1);
        } else if (transfer->answer.size) {
            transfer_end(transfer, CURLE_OK);
            drop(bridge, transfer);
        } else if (transfer->due_us) {
            transfer->due_us = 0;
            curl_multi_add_handle(bridge->multi, transfer->curl);
        }
    }
    return (int)wait_ms;
}

/* Returns false at the end of `input`, which may be -1. */
static bool step(Bridge *bridge, int input)
{
    int running;
    struct curl_waitfd readable = {input, CURL_WAIT_POLLIN};
    struct pollfd ready = {input, POLLIN};
    curl_multi_poll(bridge->multi, &readable, 1, serve_due(bridge), NULL);
    curl_multi_perform(bridge->multi, &running);
    end_finished(bridge);
    /* libcurl does not pass a hang-up on. */
    return poll(&ready, 1, 0) <= 0 || buffer_read(&bridge->input, input) > 0;
}

void bridge_run(const char *url)
{
    Bridge bridge = {{url, .schemas = json_object()}, allocated(curl_multi_init())};
    while (!bridge.is_dismissed && step(&bridge, STDIN_FILENO))
        take_lines(&bridge);
    while (bridge.transfers)
        drop(&bridge, bridge.transfers);
    if (bridge.session.id)
        start(&bridge, transfer_make_delete(&bridge.session));
    while (bridge.transfers)
        step(&bridge, -1);
    curl_multi_cleanup(bridge.multi);
    buffer_free(&bridge.input);
    json_decref(bridge.session.schemas);
    arena_free(&bridge.session.arena);
}
