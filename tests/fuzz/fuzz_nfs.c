/*
 * A download from an NFS server whose replies the input damages, and the parsers on the input
 * itself. After a byte of options, each six bytes name a reply and a word of it, and give that
 * word's change.
 */
#include <ipxe/fetch.h>
#include <ipxe/memory.h>
#include "fetch/nfs/rdma/header.h"
#include "fetch/nfs/reply.h"
#include "fetch/nfs_wire.h"
#include "net_fuzz.h"

#define FILE_BYTES 3001
#define MOST_REPLIES 60

static struct span changes;
static unsigned int replies;
static uint8_t buffer[500];

static int damage(struct wire_reply *reply)
{
	struct nfs_answer *answer = &reply->answer;
	struct span rest = changes;
	uint8_t which, word;
	uint32_t change;

	while (span_take_u8(&rest, &which) && span_take_u8(&rest, &word) &&
	       span_take_be32(&rest, &change)) {
		if (which % 32 != replies)
			continue;
		if (which & 0x80)
			reply->header[word % ARRAY_SIZE(reply->header)] ^= cpu_to_be32(change);
		else if (!change)
			answer->count = MIN(answer->count, word);
		else
			answer->words[word] ^= cpu_to_be32(change);
	}
	return ++replies > MOST_REPLIES ? -ECONNRESET : 0;
}

static int expect(UNUSED struct sink *sink, UNUSED uint64_t total)
{
	return 0;
}

static int reserve(UNUSED struct sink *sink, uint8_t **room, size_t *len)
{
	*room = buffer;
	*len = sizeof(buffer);
	return 0;
}

static int commit(UNUSED struct sink *sink, size_t len)
{
	ASSERT(len <= sizeof(buffer));
	return 0;
}

static void forget(UNUSED struct sink *sink)
{
	ASSERT(!wire.exposed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sink sink = { expect, reserve, commit, forget };
	struct fetch fetch = { .url = "nfs://192.0.2.1/link", .sink = &sink, .stall_ms = 300 };
	struct fake_net *net = net_fuzz_begin(data, size, NULL);
	struct rpcrdma_header header;
	struct nfs_reply reply;
	uint8_t options = 0;

	changes = span_of(data, size);
	nfs_parse_reply(&(struct xdr_reader){ .rest = changes }, &reply);
	rpcrdma_parse_header(&(struct xdr_reader){ .rest = changes }, &header);

	span_take_u8(&changes, &options);
	replies = 0;
	nfs_wire_start(FILE_BYTES);
	nfs_peer.most_read_bytes = 700;
	wire.rdma_rc = options & 1 ? -ECONNREFUSED : 0;
	wire.newest_first = options & 2;
	wire.fragment_bytes = 8 + options;
	wire.tamper = damage;
	fetch_run(&fetch);
	mem_free(fetch.final_url);
	fetch_hang_up();
	ASSERT(!wire.open && !wire.exposed);
	return net_fuzz_end(net);
}
