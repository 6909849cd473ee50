/* A sink that hashes the first bytes of a file, or all of them, on their way to another sink. */
#pragma once

#include <ipxe/sha256.h>
#include <ipxe/sink.h>

struct checker {
	struct sink sink;
	struct sink *target;
	uint64_t received, most_hashed;
	uint8_t *room;
	struct sha256 hash;
};

void checker_start(struct checker *checker, struct sink *target, uint64_t most_hashed);
