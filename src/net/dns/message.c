/* Writes DNS queries and reads the replies. */
#include <ipxe/endian.h>
#include <ipxe/string.h>

#include "message.h"

#define MAX_LABEL_BYTES 63
#define POINTER_TAG 0xc0
#define MAX_POINTERS 64

#define FLAG_RESPONSE 0x8000
#define FLAG_TRUNCATED 0x0200
#define FLAG_RECURSION_DESIRED 0x0100
#define RESPONSE_CODE 0x000f
#define RESPONSE_NAME_ERROR 3

/* A type in the upper half, and the Internet class in the lower. */
#define ADDRESS_RECORD 0x00010001
#define ALIAS_RECORD 0x00050001

struct dns_header {
	be16 id, flags, questions, answers, authorities, additions;
};

struct span dns_build_query(uint16_t id, const char *name, uint8_t buffer[DNS_QUERY_BYTES])
{
	struct dns_header header = { .id = cpu_to_be16(id),
				     .flags = cpu_to_be16(FLAG_RECURSION_DESIRED),
				     .questions = cpu_to_be16(1) };
	struct span rest = span_of_string(name);
	uint8_t *at = buffer + sizeof(header);

	if (rest.len >= DNS_NAME_BYTES)
		return span_of(NULL, 0);
	memcpy(buffer, &header, sizeof(header));
	for (bool more = true; more;) {
		struct span label;

		more = span_take_until(&rest, '.', &label);
		if (!more)
			label = rest;
		if (!label.len || label.len > MAX_LABEL_BYTES)
			return span_of(NULL, 0);
		*at++ = label.len;
		memcpy(at, label.data, label.len);
		at += label.len;
	}
	*at++ = 0;
	store_be32(at, ADDRESS_RECORD);
	return span_of(buffer, at + 4 - buffer);
}

bool dns_take_name(struct span message, struct span *rest, char name[DNS_NAME_BYTES])
{
	struct span *from = rest, elsewhere;
	unsigned int pointers = 0;
	size_t used = 0;
	uint8_t len, low;

	while (span_take_u8(from, &len)) {
		if (!len) {
			name[used ? used - 1 : 0] = '\0';
			return true;
		}
		if (len >= POINTER_TAG) {
			if (!span_take_u8(from, &low) || ++pointers > MAX_POINTERS)
				return false;
			elsewhere = message;
			from = &elsewhere;
			if (!span_take(from, (len - POINTER_TAG) << 8 | low, NULL))
				return false;
			continue;
		}
		if (len > MAX_LABEL_BYTES || used + len >= DNS_NAME_BYTES ||
		    !span_take_bytes(from, name + used, len))
			return false;
		used += len;
		name[used++] = '.';
	}
	return false;
}

static bool same_name(const char *a, const char *b)
{
	return span_equals_nocase(span_of_string(a), b);
}

/* Servers list a chain of aliases in order (RFC 1034 section 4.3.2). */
static enum dns_outcome read_answers(struct span reply, struct span rest, unsigned int count,
				     char *name, struct host_addresses *addresses)
{
	enum dns_outcome outcome = DNS_NO_SUCH_NAME;
	char owner[DNS_NAME_BYTES];

	addresses->count = 0;
	while (count-- && addresses->count < HOST_MOST_ADDRESSES) {
		struct span data;
		uint32_t kind;
		uint16_t len;

		if (!dns_take_name(reply, &rest, owner) || !span_take_be32(&rest, &kind) ||
		    !span_take(&rest, sizeof(uint32_t), NULL) /* the time to live */ ||
		    !span_take_be16(&rest, &len) || !span_take(&rest, len, &data))
			return addresses->count ? DNS_ADDRESS : DNS_NOT_AN_ANSWER;
		if (!same_name(owner, name))
			continue;
		if (kind == ADDRESS_RECORD && len == sizeof(ipv4_t)) {
			addresses->at[addresses->count++] = load_be32(data.data);
			outcome = DNS_ADDRESS;
		} else if (kind == ALIAS_RECORD && !addresses->count) {
			if (!dns_take_name(reply, &data, name))
				return DNS_NOT_AN_ANSWER;
			outcome = DNS_ALIAS;
		}
	}
	return outcome;
}

enum dns_outcome dns_parse_reply(struct span reply, uint16_t id, char name[DNS_NAME_BYTES],
				 struct host_addresses *addresses)
{
	char asked[DNS_NAME_BYTES];
	struct span rest = reply;
	enum dns_outcome outcome;
	struct dns_header header;
	uint16_t flags;
	uint32_t kind;

	if (!span_take_bytes(&rest, &header, sizeof(header)) || be16_to_cpu(header.id) != id)
		return DNS_NOT_AN_ANSWER;
	flags = be16_to_cpu(header.flags);
	if (!(flags & FLAG_RESPONSE))
		return DNS_NOT_AN_ANSWER;
	/* A server that refuses need not repeat the question. */
	if (flags & RESPONSE_CODE)
		return (flags & RESPONSE_CODE) == RESPONSE_NAME_ERROR ? DNS_NO_SUCH_NAME
								      : DNS_SERVER_FAILED;
	if (be16_to_cpu(header.questions) != 1 || !dns_take_name(reply, &rest, asked) ||
	    !same_name(asked, name) || !span_take_be32(&rest, &kind) || kind != ADDRESS_RECORD)
		return DNS_NOT_AN_ANSWER;

	outcome = read_answers(reply, rest, be16_to_cpu(header.answers), asked, addresses);
	if (outcome == DNS_ALIAS)
		memcpy(name, asked, strlen(asked) + 1);
	else if (outcome != DNS_ADDRESS && flags & FLAG_TRUNCATED)
		return DNS_SERVER_FAILED;
	return outcome;
}
