#include "call/streaming.h"

#include <fcntl.h>
#include <sys/param.h>

#include "call/output_rules.h"
#include "output/apply.h"
#include "output/framing.h"
#include "output/outcome.h"
#include "output/sizes.h"

enum {
    PAUSE_US = 50 * 1000,     /* a tool that ends sooner has its output judged as a whole */
    SILENCE_US = 1000 * 1000, /* after which a caller is taken to wait for an answer */
    LOOK_US = 250 * 1000,     /* between two looks at what a silent tool waits for */
};
#define HEADROOM (2 * MIB) /* below the limit on what is gathered */

typedef enum {
    STREAM_STEADILY,  /* under limits on the size alone */
    STREAM_ON_DEMAND, /* a view or a schema waits for the end, unless the caller waits too */
    STREAM_WHEN_FULL, /* a result that may serve again, or be tried again, waits while it can */
} StreamMode;

typedef struct Streaming {
    ReplyRules rules;
    StreamMode mode;
    bool is_interactive; /* the caller holds the tool's input open */
    Framing framings[2];
    uint64_t first_us;   /* when the tool first printed */
    uint64_t last_us[2]; /* and last, on each stream */
    bool was_held_up[2]; /* by a slow reader, which is no silence of the tool's */
    uint64_t next_look_us;
    bool is_awaited; /* the caller, at the last look */
    bool is_text;
    bool has_hung_up;
    bool has_ended_tool;
    Error fault; /* for which a chunk was withheld */
} Streaming;

static bool input_is_open(const Call *call)
{
    struct stat status;
    struct pollfd input = {STDIN_FILENO, POLLRDHUP};
    return call->streams[STDIN_FILENO] < 0 && fstat(STDIN_FILENO, &status) == 0 &&
           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || isatty(STDIN_FILENO)) &&
           poll(&input, 1, 0) == 0;
}

void streaming_begin(Call *call)
{
    const Tool *tool = call->admission.tool;
    ReplyRules rules = reply_rules_of(call);
    if (rules.is_plain || rules.is_kept)
        call->captures[1].limit = most_gathered_bytes(rules.tool);
    if (call->route->captures_output || !gathers_output(call))
        return;
    bool has_quota = rules.session->rows.value || rules.session->bytes.value;
    StreamMode mode = output_is_filtered(&tool->output)           ? STREAM_ON_DEMAND
                      : rules.is_kept || tool->repeats.retry.line ? STREAM_WHEN_FULL
                                                                  : STREAM_STEADILY;
    bool is_interactive = input_is_open(call);
    if (mode == STREAM_ON_DEMAND ? !is_interactive : mode == STREAM_WHEN_FULL && has_quota)
        return;
    call->streaming = arena_alloc(&call->result->arena, sizeof(Streaming));
    *call->streaming = (Streaming){rules, mode, is_interactive};
}

static bool is_full(const Capture *capture)
{
    return capture->kept.size > capture->limit - HEADROOM;
}

/* No more of the output can go back. */
static bool is_stopped(const Call *call)
{
    const Result *result = call->result;
    const Tool *tool = call->admission.tool;
    return result->reply.lacks_rows || call->streaming->fault.reason ||
           (view_line(&tool->output.view) && result->events.of[EVENT_VIOLATION].count &&
            tool->run.on_violation.value != ON_VIOLATION_WARN);
}

/* Whether `due_us` has come. If not, the launcher is to wake by then. */
static bool has_come(uint64_t due_us, int *wait_ms)
{
    uint64_t now = monotonic_us();
    if (now >= due_us)
        return true;
    int left = (int)((due_us - now) / 1000) + 1;
    *wait_ms = *wait_ms < 0 ? left : MIN(*wait_ms, left);
    return false;
}

/* The tool has printed, has fallen silent, and waits for more input. So its caller waits too. */
static bool waits_for_caller(Call *call, int *wait_ms)
{
    Streaming *streaming = call->streaming;
    if (!streaming->is_interactive || !streaming->last_us[0] ||
        !has_come(streaming->last_us[0] + SILENCE_US, wait_ms))
        return false;
    if (monotonic_us() >= streaming->next_look_us) {
        streaming->is_awaited = follower_sees_input_awaited(&call->follower);
        streaming->next_look_us = monotonic_us() + LOOK_US;
    }
    if (!streaming->is_awaited)
        has_come(streaming->next_look_us, wait_ms);
    return streaming->is_awaited;
}

static bool is_under_way(Call *call, int *wait_ms)
{
    const Streaming *streaming = call->streaming;
    if (call->result->reply.sent.has_begun)
        return true;
    if (streaming->mode == STREAM_ON_DEMAND)
        return waits_for_caller(call, wait_ms);
    return is_full(&call->captures[0]) || is_full(&call->captures[1]) ||
           (streaming->mode == STREAM_STEADILY && streaming->first_us &&
            has_come(streaming->first_us + PAUSE_US, wait_ms));
}

/* Whole rows, and after a pause also a prompt or a value without its line end. A redacted value
 * that is split would not be found, so that is risked only for a caller who waits, and sent it. */
static size_t size_ready(Call *call, size_t stream, int *wait_ms)
{
    const Streaming *streaming = call->streaming;
    const Framing *framing = &streaming->framings[stream];
    const Capture *capture = &call->captures[stream];
    bool keeps_lines = streaming->rules.redactor;
    if (capture_overflows(capture) || capture_has_backlog(capture))
        return 0;
    if (streaming->mode == STREAM_WHEN_FULL && !has_size_limit(&streaming->rules) && !keeps_lines)
        return capture->kept.size;
    if (!stream && framing->has_json && framing->parts == 1 && !framing->in_text &&
        !streaming->is_interactive)
        return 0;       /* it may be the only value, whose rows are other than a line's */
    if (framing->depth) /* what began like JSON may be an answer in text */
        return !stream && waits_for_caller(call, wait_ms) ? framing->seen : framing->whole;
    if (framing->whole == framing->seen ||
        (framing->in_text && keeps_lines && !streaming->is_interactive))
        return framing->whole;
    bool is_last_resort = framing->in_text && (keeps_lines || streaming->mode == STREAM_ON_DEMAND);
    uint64_t pause_us = is_last_resort ? SILENCE_US : PAUSE_US;
    return is_full(capture) || has_come(streaming->last_us[stream] + pause_us, wait_ms)
               ? framing->seen
               : framing->whole;
}

static void take(Call *call, size_t stream, size_t size, Body *body)
{
    capture_take(&call->captures[stream], size, &body->text);
    framing_drop(&call->streaming->framings[stream], size);
}

static void send_chunk(Call *call, size_t output_size, size_t error_size)
{
    Streaming *streaming = call->streaming;
    Result *result = call->result;
    Reply *reply = &result->reply;
    const Framing *framing = &streaming->framings[0];
    bool leaves_line_open = output_size > framing->whole && (framing->in_text || framing->depth);
    take(call, 0, output_size, &reply->output);
    take(call, 1, error_size, &reply->errors);
    reply->is_chunk = true;
    reply->is_one_of_several = framing->parts > 1;
    apply_rules(result, &streaming->rules, streaming->is_text || leaves_line_open);
    streaming->is_text |= reply->output.form == FORM_TEXT;
    charge_session(result, &streaming->rules, &call->store, &call->admission.who.session);
    if (result->outcome.reason != REASON_OK)
        streaming->fault = result->outcome;
    result->outcome = (Error){0};
    reply_count_as_sent(reply);
    capture_send(&call->captures[0], STDOUT_FILENO, &reply->output.text);
    capture_send(&call->captures[1], STDERR_FILENO, &reply->errors.text);
    body_free(&reply->output);
    body_free(&reply->errors);
}

/* The caller waits for an answer that cannot come. A side effect is never cut off for that. */
static void hang_up(Call *call)
{
    Streaming *streaming = call->streaming;
    streaming->has_hung_up = true;
    streaming->has_ended_tool = !streaming->rules.has_side_effect;
    if (streaming->has_ended_tool)
        return;
    SCOPED(buffer_free) Buffer note = {0};
    buffer_add_line(&note, "reach: no more of the output can go back; %s is left to finish",
                    call->result->tool);
    capture_send(&call->captures[1], STDERR_FILENO, &note);
    SCOPED_FD int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nothing, STDOUT_FILENO); /* so that the caller sees its end */
}

static void look_at_streams(Call *call)
{
    Streaming *streaming = call->streaming;
    for (size_t i = 0; i < COUNT(call->captures); i++) {
        if (streaming->framings[i].seen == call->captures[i].kept.size &&
            !streaming->was_held_up[i])
            continue;
        framing_advance(&streaming->framings[i], &call->captures[i].kept);
        streaming->last_us[i] = monotonic_us();
        streaming->first_us = streaming->first_us ?: streaming->last_us[i];
    }
}

bool streaming_advance(void *context, int *wait_ms)
{
    Call *call = context;
    Streaming *streaming = call->streaming;
    if (!streaming)
        return true;
    look_at_streams(call);
    if (is_under_way(call, wait_ms)) {
        size_t output_size = is_stopped(call) ? 0 : size_ready(call, 0, wait_ms);
        size_t error_size =
            view_line(&streaming->rules.tool->view) ? 0 : size_ready(call, 1, wait_ms);
        if (!errors_leave_room(&call->result->reply, &streaming->rules,
                               &call->admission.who.session, error_size))
            error_size = 0;
        if (output_size || error_size)
            send_chunk(call, output_size, error_size);
    }
    if (!streaming->has_hung_up && is_stopped(call) && !capture_has_backlog(&call->captures[0]) &&
        waits_for_caller(call, wait_ms))
        hang_up(call);
    for (size_t i = 0; i < COUNT(call->captures); i++)
        streaming->was_held_up[i] = capture_has_backlog(&call->captures[i]);
    return !streaming->has_ended_tool;
}

/* The end of the tool has been taken for that of one that printed too much. */
static void correct_outcome(Call *call)
{
    Result *result = call->result;
    const Streaming *streaming = call->streaming;
    bool was_ended = streaming->has_ended_tool && result->outcome.reason == REASON_OUTPUT_TOO_LARGE;
    if (was_ended) {
        result->outcome = (Error){0};
        outcome_decide(result, &call->plan.declared, &call->plan.limits, streaming->rules.tool,
                       REASON_OK);
    }
    if (result->outcome.reason != REASON_OK)
        return;
    if (streaming->fault.reason && (was_ended || !result_exit_status(result)))
        result->outcome = streaming->fault;
    else if (was_ended)
        error_set(&result->outcome, REASON_OUTPUT_TOO_LARGE, 0,
                  "%s was ended, since no more of its answers can go back", result->tool);
}

void streaming_end(Call *call)
{
    Reply *reply = &call->result->reply;
    const Streaming *streaming = call->streaming;
    ReplyRules rules = reply_rules_of(call);
    buffer_move(&reply->output.text, &call->captures[0].kept);
    buffer_move(&reply->errors.text, &call->captures[1].kept);
    reply->is_chunk = false;
    if (streaming)
        correct_outcome(call);
    if (streaming && streaming->fault.reason)
        body_free(&reply->output);
    else if ((reply->is_partial = capture_overflows(&call->captures[0])))
        body_drop_partial_row(&reply->output);
    reply->is_truncated |= capture_overflows(&call->captures[1]) && !view_line(&rules.tool->view);
    reply->is_one_of_several = reply->sent.rows;
    apply_rules(call->result, &rules, streaming && streaming->is_text);
}
