/* Checks the payload, unpacks the core and calls it. Has no data of its own: it may be in ROM. */
#include <ipxe/endian.h>
#include <ipxe/pci.h>
#include <ipxe/string.h>
#include <lzma/LzmaDec.h>

#include "../handover.h"
#include "../pci_ports.h"

#define PCI_ROM_BAR 0x30
#define PCI_ROM_ENABLE 1
#define PCI_ROM_ADDRESS_MASK 0xfffff800
#define OPCODE_CALL 0xe8
#define CALL_BYTES 5

/* Written by util/pack/payload.py. The stamp slot follows the packed bytes. */
struct payload {
	uint32_t crc32; /* of all that follows it, but not of the stamp slot */
	uint32_t packed_bytes, core_bytes;
	uint8_t lzma_properties[LZMA_PROPS_SIZE];
	uint8_t packed[];
} __attribute__((packed));

struct decoder_memory {
	ISzAlloc ops;
	void *block;
};

int unpack_and_run(struct handover *handover);

void *memcpy(void *to, const void *from, size_t len)
{
	void *next = to;

	__asm__ volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(len) : : "memory");
	return to;
}

static uint32_t crc32(const uint8_t *bytes, size_t len)
{
	uint32_t table[256], crc;

	for (uint32_t i = 0; i < ARRAY_SIZE(table); i++) {
		crc = i;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
		table[i] = crc;
	}
	crc = ~0U;
	while (len--)
		crc = crc >> 8 ^ table[(uint8_t)(crc ^ *bytes++)];
	return ~crc;
}

static bool is_intact(const struct payload *payload, size_t len)
{
	size_t covered = sizeof(*payload) + payload->packed_bytes;

	return covered <= len && payload->core_bytes &&
	       payload->crc32 == crc32((const uint8_t *)payload + sizeof(uint32_t),
				       covered - sizeof(uint32_t));
}

/* Memory from POST is not promised to last, and an earlier boot entry may have used it. */
static void read_again_from_card(const struct handover *handover, uint32_t *to)
{
	uint32_t location = handover->pci_location;
	uint32_t bar = pci_port_read(location, PCI_ROM_BAR, 4);
	uint32_t command = pci_port_read(location, PCI_COMMAND, 2);
	const volatile uint32_t *rom =
		physical((bar & PCI_ROM_ADDRESS_MASK) + handover->rom_offset);

	if (!(bar & PCI_ROM_ADDRESS_MASK))
		return;
	pci_port_write(location, PCI_COMMAND, 2, command | PCI_COMMAND_MEMORY);
	pci_port_write(location, PCI_ROM_BAR, 4, bar | PCI_ROM_ENABLE);
	for (size_t i = 0; i < handover->payload_bytes / sizeof(*rom); i++)
		to[i] = rom[i];
	pci_port_write(location, PCI_ROM_BAR, 4, bar);
	pci_port_write(location, PCI_COMMAND, 2, command);
}

static void *allocate(void *ops, size_t size)
{
	if (size > REGION_STAMP - REGION_DECODER_STATE)
		return NULL;
	return container_of(ops, struct decoder_memory, ops)->block;
}

static void release(void *ops __attribute__((unused)), void *block __attribute__((unused)))
{
}

static bool decompress(const struct payload *payload, uint8_t *region)
{
	struct decoder_memory memory = { { allocate, release }, region + REGION_DECODER_STATE };
	SizeT out_len = payload->core_bytes, in_len = payload->packed_bytes;
	ELzmaStatus status;

	return LzmaDecode(region, &out_len, payload->packed, &in_len, payload->lzma_properties,
			  LZMA_PROPS_SIZE, LZMA_FINISH_ANY, &status, &memory.ops) == SZ_OK &&
	       out_len == payload->core_bytes;
}

/* The packer made the targets of calls absolute, since those repeat and so compress better. */
static void restore_calls(uint8_t *code, size_t len)
{
	for (size_t at = len - CALL_BYTES + 1; at--;) {
		if (code[at] != OPCODE_CALL || (uint8_t)(code[at + 4] + 1) > 1)
			continue;

		uint32_t operand = load_le32(code + at + 1) - at;

		store_le32(code + at + 1, (int32_t)(operand << 7) >> 7);
	}
}

/* Returns 0 after the core has run, or 1 if the payload is damaged. */
int unpack_and_run(struct handover *handover)
{
	uint8_t *region = physical(handover->region);
	struct payload *payload = physical(handover->payload);

	if (!is_intact(payload, handover->payload_bytes)) {
		if (handover->origin != ORIGIN_ROM)
			return 1;
		payload = physical(handover->region + REGION_ROM_COPY);
		read_again_from_card(handover, physical(handover->region + REGION_ROM_COPY));
		if (!is_intact(payload, handover->payload_bytes))
			return 1;
	}
	if (!decompress(payload, region))
		return 1;
	restore_calls(region, payload->core_bytes);

	handover->stamp_bytes = handover->payload_bytes - sizeof(*payload) - payload->packed_bytes;
	memcpy(region + REGION_STAMP, payload->packed + payload->packed_bytes,
	       handover->stamp_bytes);

	void (*core_entry)(const struct handover *) = physical(handover->region);

	core_entry(handover);
	return 0;
}
