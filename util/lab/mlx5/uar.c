/* The doorbell pages of BAR0. */
#include "mlx5/card.h"

enum {
	ARM_CQ = 0x20,
	ARM_EQ = 0x40,
	SET_EQ = 0x48,
	SEND = 0x800,
	SEND_HALF_BYTES = 0x100, /* there are four registers, each in two halves */
};

static uint8_t send_half(uint32_t offset)
{
	return offset < SEND ? 0 : (uint8_t)(1u << (offset - SEND) / SEND_HALF_BYTES);
}

static void finish_doorbell(struct lab_hca *hca, struct lab_mlx5_uar *uar, uint32_t offset,
			    uint32_t value)
{
	uint64_t whole = (uint64_t)uar->half << 32 | value;
	uint32_t at = uar->half_at;

	uar->half_at = 0;
	if (offset != at + 4) {
		lab_hca_break(hca, LAB_RULE_REGISTER_WIDTH,
			      "The doorbell at %#x of UAR %u got only its first dword.", at,
			      uar->object.number);
		return;
	}
	hca->stats.doorbells++;
	uar->rung |= send_half(at);
	if (at == ARM_CQ)
		lab_mlx5_cq_doorbell(hca, uar->object.number, whole);
	else
		lab_mlx5_send_doorbell(hca, uar->object.number, whole);
}

void lab_mlx5_uar_write(struct lab_hca *hca, uint32_t page, uint32_t offset, uint32_t value)
{
	struct lab_mlx5_uar *uar = lab_mlx5_find(hca, KIND_UAR, page);

	/* A driver cannot know at once that its queues have gone. */
	if (card_of(hca)->firmware.dead || card_of(hca)->firmware.interface == INTERFACE_DISABLED)
		return;
	if (!uar) {
		lab_hca_break(hca, LAB_RULE_UAR_PAGE, "UAR %u was written, but is not allocated.",
			      page);
	} else if (uar->half_at) {
		finish_doorbell(hca, uar, offset, value);
	} else if (offset == ARM_EQ || offset == SET_EQ) {
		hca->stats.doorbells++;
		lab_mlx5_eq_doorbell(hca, page, value, offset == ARM_EQ);
	} else if (offset == ARM_CQ || (offset >= SEND && offset % SEND_HALF_BYTES == 0)) {
		uar->half_at = offset;
		uar->half = value;
	} else if (offset % SEND_HALF_BYTES < 8 || !(uar->rung & send_half(offset))) {
		/* What passes is the rest of a WQE behind its doorbell, which the ring holds too.
		 */
		lab_hca_break(hca, LAB_RULE_REGISTER_ADDRESS,
			      "No doorbell starts at %#x of UAR %u.", offset, page);
	}
}
