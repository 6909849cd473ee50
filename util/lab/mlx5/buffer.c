/* The host memory of objects: lists of pages, and doorbell records. */
#include "mlx5/card.h"

enum {
	PAGE_FLAGS = 3, /* Linux marks a key's pages as readable and writable there */
};

struct lab_mlx5_buffer lab_mlx5_queue_buffer(uint32_t log_page_size, uint32_t page_offset)
{
	unsigned int log_page = LAB_LOG_PAGE + log_page_size;

	return (struct lab_mlx5_buffer){ NULL, (uint64_t)page_offset << (log_page - 6), log_page };
}

bool lab_mlx5_buffer_read(struct lab_hca *hca, const struct lab_mlx5_command *command, size_t at,
			  uint64_t bytes, struct lab_mlx5_buffer *buffer)
{
	uint64_t page_bytes = UINT64_C(1) << buffer->log_page;
	uint64_t count = bytes ? (buffer->offset + bytes - 1) / page_bytes + 1 : 0;

	if (count && command->in_len < at + 8 * count)
		return !lab_mlx5_invalid(hca, command, "too few pages for its size");
	for (size_t i = 0; i < count; i++) {
		uint64_t page = lab_get64(command->in + at + 8 * i) & ~(uint64_t)PAGE_FLAGS;

		if (!page || page % page_bytes)
			return !lab_mlx5_invalid(hca, command,
						 "a page that is at 0, or not aligned to its size");
	}
	buffer->pages = lab_hca_alloc((count + 1) * sizeof(*buffer->pages));
	for (size_t i = 0; i < count; i++)
		buffer->pages[i] = lab_get64(command->in + at + 8 * i) & ~(uint64_t)PAGE_FLAGS;
	return true;
}

bool lab_mlx5_buffer_copy(struct lab_hca *hca, const struct lab_mlx5_buffer *buffer,
			  uint64_t offset, void *bytes, size_t len, enum lab_direction direction)
{
	uint64_t page_bytes = UINT64_C(1) << buffer->log_page;

	for (size_t done = 0, piece; done < len; done += piece) {
		uint64_t at = buffer->offset + offset + done, within = at & (page_bytes - 1);

		piece = lab_least(len - done, page_bytes - within);
		if (!lab_dma_copy(hca, buffer->pages[at >> buffer->log_page] + within,
				  (uint8_t *)bytes + done, piece, direction))
			return false;
	}
	return true;
}

uint32_t lab_mlx5_record_read(struct lab_hca *hca, uint64_t address)
{
	_Alignas(uint32_t) uint8_t dword[4] = { 0 };

	lab_dma_copy(hca, address, dword, sizeof(dword), LAB_READ);
	return lab_get32(dword);
}

bool lab_mlx5_record_check(struct lab_hca *hca, const struct lab_mlx5_command *command,
			   uint64_t address, unsigned int counters)
{
	if (!address || address % (UINT64_C(4) * counters))
		return lab_hca_break(hca, LAB_RULE_DOORBELL_RECORD,
				     "%s has its record at %#" PRIx64 ", which is 0 or misaligned.",
				     command->name, address);
	for (uint64_t i = 0; i < counters; i++)
		if (lab_mlx5_record_read(hca, address + 4 * i))
			lab_hca_break(hca, LAB_RULE_STALE_RECORD,
				      "%s has a doorbell record that does not start at zero.",
				      command->name);
	return true;
}
