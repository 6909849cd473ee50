/* The text of a catalogue, which docs/catalogue.md describes. Does no I/O. */
#pragma once

#include <ipxe/ipv4.h>
#include <ipxe/sha256.h>

#define CATALOGUE_VERSION 1
#define CATALOGUE_START_BYTES (8 * KIB) /* every node of a cluster fetches these by unicast */

/* How a file is recognised. Its URL would not do, since some servers give each node another. */
struct file_key {
	uint64_t size, mtime;
	uint8_t start[SHA256_BYTES]; /* the digest of its first bytes */
};

/* The spans point into the text. */
struct catalogue_entry {
	struct file_key key;
	uint8_t sha256[SHA256_BYTES];
	struct span name;
	struct span nfs; /* a URL; may be empty */

	ipv4_t group; /* 0: there is no stream */
	uint64_t port, block_bytes, rate_kbps, sender;
};

/* Undoes, in place, the encodings in which editors save ASCII. */
struct span catalogue_to_ascii(uint8_t *text, size_t len);
/* Reads every line. -ENOENT if the file is not listed; else a failure is the whole catalogue's. */
int catalogue_find(struct span text, const struct file_key *key, struct catalogue_entry *found);
