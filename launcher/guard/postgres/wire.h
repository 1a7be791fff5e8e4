/* The messages of PostgreSQL's protocol 3.0, taken apart and put together. */
#pragma once

#include "base/file.h"
#include "base/units.h"
#include "guard/connection/channel.h"

#define LONGEST_MESSAGE (64 * MIB)

enum {
    HEAD_SIZE = 5 /* the type, and a length that counts itself */
};

/* What is left of one message. Past its end each field is empty, and `is_malformed` is set. */
typedef struct {
    char type;
    const char *at;
    size_t left;
    bool is_malformed;
} Packet;

typedef enum {
    PACKET_WHOLE,
    PACKET_PARTIAL,
    PACKET_MALFORMED, /* or longer than `most` */
} PacketState;

uint32_t wire_number(const char *bytes, size_t size);
/* Takes a whole one from the channel, in whose buffer it stays until that is read again. */
PacketState packet_take(Channel *channel, size_t most, Packet *packet);

uint32_t packet_number(Packet *packet, size_t size);
const char *packet_text(Packet *packet);
Bytes packet_bytes(Packet *packet, size_t size);
/* Whether all of it has been read, and no more. */
bool packet_is_done(const Packet *packet);
/* One field of an error or a notice, or "". */
const char *packet_field(Packet packet, char code);

/* A message is its fields between these two. A `type` of 0 makes one that has none. */
size_t put_begin(Channel *channel, char type);
void put_end(Channel *channel, size_t begun);
void put_number(Channel *channel, uint32_t number, size_t size);
void put_text(Channel *channel, const char *text);
void put_packet(Channel *channel, char type, const void *body, size_t size);

typedef struct {
    const char *severity;
    const char *sqlstate;
    const char *message;
    int position;
} WireError;

void put_error(Channel *channel, WireError error);
