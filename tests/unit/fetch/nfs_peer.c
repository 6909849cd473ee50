#include <stdio.h>
#include <string.h>
#include <ipxe/endian.h>
#include "nfs_peer.h"

enum {
	ROOT = 1,
	THE_FILE,
	THE_LINK
};

struct nfs_peer nfs_peer;

static struct span arguments;
static struct nfs_answer *out;
static uint32_t handle;

#define put(...) put_words((uint32_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint32_t[]){ __VA_ARGS__ })))

static void put_words(const uint32_t *words, size_t count)
{
	while (count--)
		out->words[out->count++] = cpu_to_be32(*words++);
}

static uint32_t take(void)
{
	uint32_t word;

	ASSERT(span_take_be32(&arguments, &word));
	return word;
}

static struct span take_bytes(size_t len)
{
	struct span bytes;

	ASSERT(span_take(&arguments, align_up(len, 4), &bytes));
	return span_of(bytes.data, len);
}

static uint32_t exchange_id(void)
{
	take_bytes(8);

	struct span owner = take_bytes(take());

	snprintf(nfs_peer.owner, sizeof(nfs_peer.owner), "%.*s", (int)owner.len, owner.data);
	take_bytes(12);
	nfs_peer.has_client = true;
	nfs_peer.has_session = false;
	put(0xc1, 0xc2, 7, 0x10000, 0, 0, 0, 0, 0, 0);
	return 0;
}

static uint32_t create_session(void)
{
	bool known = !memcmp(take_bytes(12).data, "\0\0\0\xc1\0\0\0\xc2\0\0\0\7", 12);

	take_bytes(4 + 2 * 28 + 12);
	if (!known)
		return 10022;
	memset(nfs_peer.sequences, 0, sizeof(nfs_peer.sequences));
	nfs_peer.has_session = true;
	put(++nfs_peer.sessions, 2, 3, 4, 7, 0);
	put(0, 1024, nfs_peer.most_reply_bytes, 0, 8, nfs_peer.slots, 0);
	put(0, 1024, 1024, 0, 2, 1, 0);
	return 0;
}

static uint32_t sequence(void)
{
	uint32_t session = load_be32(take_bytes(16).data), number = take(), slot = take();

	ASSERT(take() >= slot && slot < ARRAY_SIZE(nfs_peer.sequences));
	take();
	if (!nfs_peer.has_session || session != nfs_peer.sessions)
		return 10052;
	if (slot >= nfs_peer.slots)
		return 10053;
	if (number != nfs_peer.sequences[slot] + 1)
		return 10063;
	nfs_peer.sequences[slot]++;
	put(session, 2, 3, 4, number, slot, nfs_peer.slots - 1, nfs_peer.wanted_slots - 1, 0);
	return 0;
}

static uint32_t read_data(void)
{
	ASSERT(!memcmp(take_bytes(16).data + 8, "\xff\xff\xff\xff\xff\xff\xff\xff", 8));

	uint64_t offset = load_be64(take_bytes(8).data), len = take();

	nfs_peer.longest_read = MAX(nfs_peer.longest_read, len);
	len = MIN(len, nfs_peer.size - MIN(offset, nfs_peer.size));
	len = MIN(len, nfs_peer.short_read_bytes ?: len);
	out->data_offset = offset + nfs_peer.version;
	out->data_len = len;
	nfs_peer.reads++;
	nfs_peer.bytes_read += len;
	put(offset + len >= nfs_peer.size, len);
	return 0;
}

static uint32_t look_up(void)
{
	struct span name = take_bytes(take());

	handle = span_equals(name, "file") ? THE_FILE : span_equals(name, "link") ? THE_LINK : 0;
	return handle ? 0 : 2;
}

static uint32_t read_link(void)
{
	size_t len = strlen(nfs_peer.link);

	put(len);
	out->words[out->count + len / 4] = 0;
	memcpy(out->words + out->count, nfs_peer.link, len);
	out->count += DIV_ROUND_UP(len, 4);
	return 0;
}

static uint32_t run(uint32_t operation)
{
	static const uint32_t types[] = { [ROOT] = 2, [THE_FILE] = 1, [THE_LINK] = 5 };

	switch (operation) {
	case 9:
		ASSERT(load_be64(take_bytes(8).data) == 0x14010001a);
		put(1, 0x4010001a, 36, types[handle], 0, nfs_peer.version, nfs_peer.size >> 32,
		    nfs_peer.size, 0, handle, 0, nfs_peer.most_read_bytes);
		return 0;
	case 10:
		put(3, handle << 8);
		return 0;
	case 15:
		return look_up();
	case 16:
		return 2;
	case 22: {
		struct span given = take_bytes(take());

		handle = given.len == 3 ? given.data[2] : 0;
		return handle && handle <= THE_LINK ? 0 : 10001;
	}
	case 24:
		handle = ROOT;
		return 0;
	case 25:
		return read_data();
	case 27:
		return read_link();
	case 42:
		return exchange_id();
	case 43:
		return create_session();
	case 44:
		nfs_peer.has_session = false;
		return 0;
	case 53:
		return sequence();
	default:
		ASSERT(operation == 57);
		nfs_peer.has_client = nfs_peer.has_session;
		return nfs_peer.has_client ? 10074 : 0;
	}
}

static void compound(void)
{
	size_t head = out->count;
	uint32_t status = 0, done = 0;

	ASSERT(load_be64(take_bytes(8).data) == 1); /* no tag, and the minor version */
	put(0, 0, 0);
	for (uint32_t count = take(); !status && done < count; done++) {
		uint32_t operation = out->last_operation = take();
		size_t at = out->count;

		put(operation, 0);
		status = (nfs_peer.status_of ? nfs_peer.status_of(operation) : 0) ?: run(operation);
		out->words[at + 1] = cpu_to_be32(status);
	}
	out->words[head] = cpu_to_be32(status);
	out->words[head + 2] = cpu_to_be32(done);
}

void nfs_peer_answer(struct span call, struct nfs_answer *answer)
{
	arguments = call;
	out = answer;
	out->count = out->data_len = out->last_operation = 0;
	put(take(), 1, 0, 0, 0, 0);
	ASSERT(!memcmp(take_bytes(24).data, "\0\0\0\0\0\0\0\2\0\1\x86\xa3\0\0\0\4\0\0\0\1\0\0\0\1",
		       24));

	struct span credential = take_bytes(take());

	nfs_peer.uid = load_be32(credential.data + credential.len - 12);
	nfs_peer.gid = load_be32(credential.data + credential.len - 8);
	take_bytes(8);
	compound();
}

void nfs_peer_start(uint64_t size)
{
	nfs_peer = (struct nfs_peer){ .size = size,
				      .link = "file",
				      .slots = 8,
				      .wanted_slots = 8,
				      .most_reply_bytes = MIB + KIB,
				      .most_read_bytes = MIB };
}
