/* Checks the payload, unpacks the core and calls it. Has no data of its own: it may be in ROM. */
#include <ipxe/endian.h>
#include <ipxe/pci.h>
#include <ipxe/string.h>
#include <lzma/LzmaDec.h>

#include "../handover.h"
#include "../pci_ports.h"

#define BAR_IO 0x1
#define BAR_64_BITS 0x4
#define BARS_END (PCI_BAR0 + 6 * 4)
#define OPCODE_CALL 0xe8
#define OPCODE_JUMP 0xe9
#define OPCODE_STORE 0x89
#define OPCODE_LOAD 0x8b
#define OPCODE_LEA 0x8d
#define MODRM_ADDRESSING 0xc7
#define MODRM_RIP_RELATIVE 0x05

/* PCI Firmware 3.0, 5.1. */
#define ROM_SIGNATURE 0xaa55
#define ROM_PCI_DATA_OFFSET 0x18
#define PCI_DATA_SECTORS 0x10
#define PCI_DATA_CODE_TYPE 0x14
#define CODE_NONE 0xff
#define LAST_IMAGE 0x8000 /* in the byte after the code type */
#define MAX_ROM_IMAGES 32

/* Written by util/pack/payload.py. It follows the stamp slot. */
struct packed_core {
	uint32_t crc32; /* of the rest of this structure */
	uint32_t packed_bytes, core_bytes;
	uint8_t lzma_properties[LZMA_PROPS_SIZE];
	uint8_t packed[];
} __attribute__((packed));

struct decoder_memory {
	ISzAlloc ops;
	void *block;
};

int unpack_and_run(const struct handover *handover);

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

static bool is_intact(const struct handover *handover, const uint8_t *payload)
{
	const struct packed_core *core = (const void *)(payload + handover->stamp_bytes);
	size_t covered = sizeof(*core) + core->packed_bytes;

	return handover->stamp_bytes + covered <= handover->payload_bytes && core->core_bytes &&
	       core->crc32 ==
		       crc32((const uint8_t *)core + sizeof(uint32_t), covered - sizeof(uint32_t));
}

/* Copies the payload out of a ROM's images, and checks it. */
static bool join_images(const struct handover *handover, uint32_t address, void *to)
{
	const volatile uint32_t *rom = physical(address);
	uint32_t *next = to;

	for (uint32_t at = 0; at < handover->payload_bytes; at += sizeof(*rom), rom++)
		if (at % ROM_IMAGE_BYTES >= ROM_IMAGE_HEADER_BYTES)
			*next++ = *rom;
	return is_intact(handover, to);
}

/* ROMs are known to answer aligned reads of 32 bits. */
static uint32_t rom_read(uint32_t address)
{
	return *(const volatile uint32_t *)physical(address);
}

/* Other images may precede ours, such as the vendor's UEFI driver. */
static bool search_rom(const struct handover *handover, uint32_t image, void *to)
{
	for (int i = 0; i < MAX_ROM_IMAGES && (uint16_t)rom_read(image) == ROM_SIGNATURE; i++) {
		uint32_t pci_data = image + (rom_read(image + ROM_PCI_DATA_OFFSET) & 0xfffc);
		uint32_t kind = rom_read(pci_data + PCI_DATA_CODE_TYPE);

		if ((uint8_t)kind == CODE_NONE && join_images(handover, image, to))
			return true;
		if (kind & LAST_IMAGE)
			break;
		image += (uint16_t)rom_read(pci_data + PCI_DATA_SECTORS) * 512;
	}
	return false;
}

static bool is_assigned(uint32_t bar)
{
	return bar >= PCI_LOWEST_ADDRESS && bar < PCI_HIGHEST_ADDRESS;
}

static uint32_t config_exchange(uint16_t location, uint8_t offset, uint32_t value)
{
	uint32_t old = pci_port_read(location, offset, 4);

	pci_port_write(location, offset, 4, value);
	return old;
}

/* The smaller the BAR, the more of these it has. Call it with decoding off. */
static uint32_t address_bits(uint16_t location, uint8_t offset)
{
	uint32_t old = config_exchange(location, offset, PCI_ROM_ADDRESS_MASK);

	return config_exchange(location, offset, old) & PCI_ROM_ADDRESS_MASK;
}

/* Call it with decoding off. */
static bool read_rom_at(const struct handover *handover, uint32_t address, void *to)
{
	uint16_t location = handover->pci_location;
	uint32_t rom_bar = config_exchange(location, PCI_ROM_BAR, address | PCI_ROM_ENABLE);

	pci_port_write(location, PCI_COMMAND, 2, PCI_COMMAND_MEMORY);

	bool intact = search_rom(handover, address, to);

	pci_port_write(location, PCI_COMMAND, 2, 0);
	pci_port_write(location, PCI_ROM_BAR, 4, rom_bar);
	return intact;
}

/* The bridges above pass on the addresses of the card's other BARs, so the ROM can borrow one. */
static bool read_rom_in_place_of_a_bar(const struct handover *handover, void *to)
{
	uint16_t location = handover->pci_location;
	uint32_t rom_bits = address_bits(location, PCI_ROM_BAR);

	for (unsigned int next = PCI_BAR0; next < BARS_END; next += 4) {
		uint8_t offset = next;
		uint32_t bar = pci_port_read(location, offset, 4), upper_half = 0;

		if (bar & BAR_IO)
			continue;
		if (bar & BAR_64_BITS) {
			next += 4;
			upper_half = pci_port_read(location, next, 4);
		}
		if (upper_half || !is_assigned(bar) || address_bits(location, offset) > rom_bits)
			continue;
		pci_port_write(location, offset, 4, 0);

		bool intact = read_rom_at(handover, bar & PCI_ROM_ADDRESS_MASK, to);

		pci_port_write(location, offset, 4, bar);
		return intact;
	}
	return false;
}

static bool read_from_card(const struct handover *handover, void *to)
{
	uint16_t location = handover->pci_location;
	uint32_t command = pci_port_read(location, PCI_COMMAND, 2);
	uint32_t address = pci_port_read(location, PCI_ROM_BAR, 4) & PCI_ROM_ADDRESS_MASK;

	pci_port_write(location, PCI_COMMAND, 2, 0);

	bool intact = (is_assigned(address) && read_rom_at(handover, address, to)) ||
		      read_rom_in_place_of_a_bar(handover, to);

	pci_port_write(location, PCI_COMMAND, 2, command);
	return intact;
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

static bool decompress(const struct packed_core *core, uint8_t *region)
{
	struct decoder_memory memory = { { allocate, release }, region + REGION_DECODER_STATE };
	SizeT out_len = core->core_bytes, in_len = core->packed_bytes;
	ELzmaStatus status;

	return LzmaDecode(region, &out_len, core->packed, &in_len, core->lzma_properties,
			  LZMA_PROPS_SIZE, LZMA_FINISH_ANY, &status, &memory.ops) == SZ_OK &&
	       out_len == core->core_bytes;
}

static bool precedes_displacement(const uint8_t *byte)
{
	if (*byte == OPCODE_CALL || *byte == OPCODE_JUMP)
		return true;
	return (*byte & MODRM_ADDRESSING) == MODRM_RIP_RELATIVE &&
	       (byte[-1] == OPCODE_STORE || byte[-1] == OPCODE_LOAD || byte[-1] == OPCODE_LEA);
}

/* The packer made addresses in the code absolute, since those repeat and so compress better. */
static void make_relative(uint8_t *code, size_t len)
{
	for (size_t at = len - sizeof(uint32_t); --at;) {
		if ((uint8_t)(code[at + 4] + 1) > 1 || !precedes_displacement(code + at))
			continue;

		uint32_t operand = load_le32(code + at + 1) - at;

		store_le32(code + at + 1, (int32_t)(operand << 7) >> 7);
	}
}

/* Returns NULL if there is no whole copy. */
static const uint8_t *find_payload(const struct handover *handover)
{
	uint8_t *payload = physical(handover->payload);

	if (handover->origin != ORIGIN_ROM)
		return is_intact(handover, payload) ? payload : NULL;

	/* There may be no copy from POST, or an earlier boot entry may have overwritten it. */
	payload = physical(handover->region + REGION_ROM_COPY);
	if (handover->payload && join_images(handover, handover->payload, payload))
		return payload;
	return read_from_card(handover, payload) ? payload : NULL;
}

/* Returns 0 after the core has run, or 1 if the payload is damaged. */
int unpack_and_run(const struct handover *handover)
{
	uint8_t *region = physical(handover->region);
	const uint8_t *payload = find_payload(handover);

	if (!payload)
		return 1;

	const struct packed_core *core = (const void *)(payload + handover->stamp_bytes);

	if (!decompress(core, region))
		return 1;
	make_relative(region, core->core_bytes);
	memcpy(region + REGION_STAMP, payload, handover->stamp_bytes);

	void (*core_entry)(const struct handover *) = physical(handover->region);

	core_entry(handover);
	return 0;
}
