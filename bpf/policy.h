/* A plan in the form that the LSM programs read. launcher/sandbox/ebpf/policy.c makes it.
 *
 * A path is matched as text with a slash after each name, "/srv/orders/", and an abstract socket as
 * "@name/". No rule can thereby match half of a name. */
#pragma once

#include <linux/types.h>

#include "policy/plan/rights.h"

enum {
    MAX_NODES = 8192,
    MAX_MARKS = 1024,
    MAX_MACHINES = 32,
    MAX_RANGES = 256,
};

/* The literal paths form a trie of bytes. Node 0 is its root, so as a link 0 means none. */
typedef struct {
    __u16 child;
    __u16 sibling;
    __u16 mark; /* 0 for none */
    __u8 byte;
} PathNode;

enum {
    /* These hold beneath the path too. */
    MARK_PRIVATE = 1 << 0,
    MARK_OF_HOST = 1 << 1, /* any other grant, which shows through a private folder above it */
    MARK_OF_MANIFEST = 1 << 2,
    MARK_WATCHED = 1 << 3,
    MARKS_INHERITED = (1 << 4) - 1,

    MARK_LEADS_TO_DENIED = 1 << 4,
    MARK_LEADS_TO_SHOWN = 1 << 5,
    MARK_PINNED = 1 << 6, /* only the copy that is mounted there may be read */
    MARK_CONNECT = 1 << 7,
    MARK_LISTEN = 1 << 8,
    MARK_WATCHED_PEER = 1 << 9,
    MARK_GUARDED = 1 << 10, /* only the supervisor connects there, and it beats MARK_CONNECT */
};

typedef struct {
    __u8 here;
    __u8 below;
} Rights;

/* What the plan says at one path. */
typedef struct {
    Rights of_host;
    Rights of_private;
    __u8 withheld;
    __u16 flags;
    __u32 machines; /* a bit for each whose root this is */
} Mark;

/* Matches the globs that share a root and an effect, all at once. Each glob has a bit for its start
 * and one for each byte that it asks for; a set bit says that the glob has matched up to there. */
typedef struct {
    __u64 takes[256]; /* the bits that a byte may lead to */
    __u64 starts;
    __u64 stars; /* the bits that stay set over any byte but a slash */
    __u64 ends;
    __u64 exceptions; /* the ends that keep the others from counting for that name */
    __u8 withheld;    /* 0 for a watch */
    __u8 at_any_depth;
    __u8 has_root; /* else a deny rule holds only under the manifest's grants */
    __u8 is_declared;
    __u8 spans_folders; /* the stars stay set over a slash too */
    __u8 is_exact;      /* only the last name counts */
} Machine;

enum {
    RANGE_UDP = 1 << 0,
    RANGE_TCP = 1 << 1,
    RANGE_IPV4 = 1 << 2,
    RANGE_IPV6 = 1 << 3,
};

/* IPv4 is mapped into IPv6. */
typedef struct {
    __u32 address[4];
    __u32 mask[4];
    __u16 first_port; /* 0 where a port of the kernel's choosing will do */
    __u16 last_port;
    __u16 kinds;
    __u16 use; /* MARK_CONNECT, or one of those after it */
} Range;

typedef struct {
    __u32 range_count;
    __s32 pinned_fd; /* of a program that runs by descriptor, or -1 */
    __u8 has_declared_globs;
    __u8 has_pinned_script;
    __u8 may_set_id;
    __u8 may_make_devices;
    __u8 stops_at_refusal; /* until the supervisor has judged it, for `on_violation: kill` */
    Range ranges[MAX_RANGES];
    Mark marks[MAX_MARKS];
    Machine machines[MAX_MACHINES];
    PathNode nodes[MAX_NODES];
} Policy;
