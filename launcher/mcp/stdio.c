#include "mcp/stdio.h"

#include <fcntl.h>

Stdio stdio_open(void)
{
    Stdio stdio = {.output_flags = fcntl(STDOUT_FILENO, F_GETFL)};
    if (!isatty(STDOUT_FILENO)) /* a terminal is the shell's too */
        fcntl(STDOUT_FILENO, F_SETFL, stdio.output_flags | O_NONBLOCK);
    return stdio;
}

void stdio_close(Stdio *stdio)
{
    fcntl(STDOUT_FILENO, F_SETFL, stdio->output_flags);
    buffer_free(&stdio->input);
    buffer_free(&stdio->output);
}

void stdio_read(Stdio *stdio)
{
    if (stdio->taken)
        buffer_drop(&stdio->input, stdio->taken);
    stdio->searched -= stdio->taken;
    stdio->taken = 0;
    if (!stdio->input.size)
        buffer_free(&stdio->input);
    ssize_t got = buffer_read(&stdio->input, STDIN_FILENO);
    if (got > 0 || (got < 0 && errno == EAGAIN))
        return;
    stdio->has_ended = true;
    buffer_add_text(&stdio->input, "\n");
}

bool stdio_take_line(Stdio *stdio, Bytes *line)
{
    Buffer *input = &stdio->input;
    while (stdio->searched < input->size) {
        char *start = input->data + stdio->taken;
        char *end = memchr(input->data + stdio->searched, '\n', input->size - stdio->searched);
        size_t size = (size_t)((end ?: input->data + input->size) - start);
        bool is_skipped = stdio->skips_line;
        bool is_too_long = size > LONGEST_MESSAGE;
        stdio->searched = stdio->taken + size + (end != NULL);
        if (!end && !is_skipped && !is_too_long)
            break;
        stdio->taken = stdio->searched;
        stdio->skips_line = !end;
        start[size] = '\0';
        size_t mark = starts_with(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
        *line = is_too_long ? (Bytes){0} : (Bytes){start + mark, size - mark};
        if (!is_skipped && (is_too_long || strspn(line->data, " \t\r") < line->size))
            return true;
    }
    return false;
}

struct pollfd stdio_output_wish(const Stdio *stdio)
{
    return (struct pollfd){stdio->output.size ? STDOUT_FILENO : -1, POLLOUT};
}

void stdio_write(Stdio *stdio)
{
    Buffer *output = &stdio->output;
    if (!output->size)
        return;
    ssize_t written =
        write(STDOUT_FILENO, output->data + stdio->written, output->size - stdio->written);
    if (written < 0 && errno == EAGAIN)
        return;
    stdio->has_ended = stdio->has_ended || written < 0;
    stdio->written = written < 0 ? output->size : stdio->written + (size_t)written;
    if (stdio->written < output->size / 2)
        return;
    buffer_drop(output, stdio->written);
    stdio->written = 0;
    if (!output->size)
        buffer_free(output);
}
