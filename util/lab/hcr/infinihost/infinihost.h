/* What Tavor and Arbel have in common. */
#ifndef LAB_HCR_INFINIHOST_INFINIHOST_H
#define LAB_HCR_INFINIHOST_INFINIHOST_H

#include "hcr/card.h"

enum {
	LAB_INFINIHOST_ERROR_BUFFER = 0x82a50,
	LAB_INFINIHOST_CLEAR_INTERRUPT = 0xf00d8,
	LAB_INFINIHOST_TRANSLATE_BIT = 18, /* in an EQ or CQ context */
};

extern const struct lab_chip lab_tavor_chip, lab_arbel_chip;
extern const struct lab_formats lab_infinihost_formats;

/* kinds.c */
bool lab_infinihost_check_config(const struct lab_hca_config *config, struct lab_complaint to);
const struct lab_pci_shape *lab_infinihost_pci_shape(const struct lab_hca_config *config);

/* firmware.c. The first returns BAR0 as it has reported it. */
uint64_t lab_infinihost_describe_firmware(const struct lab_hca *hca, uint8_t *out);
void lab_infinihost_describe_limits(const struct lab_hca *hca, uint8_t *out);
void lab_infinihost_read_layout(const struct lab_hca *hca, const uint8_t *box,
				struct lab_layout *layout);
uint8_t lab_infinihost_prepare_port(struct lab_hca_port *port, struct lab_command *command);
uint8_t lab_infinihost_describe_port(struct lab_hca_port *port, struct lab_command *command);

/* formats.c. The memory of an EQ or CQ, whose context has the protection domain at pd_at. */
struct lab_buffer lab_infinihost_ring(const uint8_t *context, bool keyed, size_t pd_at);
bool lab_infinihost_check_srq(struct lab_hca *hca, const struct lab_rq *rq);
void lab_infinihost_write_cqe(const struct lab_hca *hca, const struct lab_completion *completion,
			      uint8_t *entry);

/* The 4 GiB in which WQEs lie: links and doorbells hold only the low half of an address. */
struct lab_buffer lab_infinihost_wqe_space(uint32_t high, uint32_t key, uint32_t pd);

/* The first two dwords of a WQE, which describe the next one. A doorbell says the same. */
struct lab_wqe_link {
	uint32_t address, size;
	uint8_t opcode;
	bool fence, own_doorbell;
};

struct lab_wqe_link lab_infinihost_link(const uint8_t *wqe);
/*
 * Queues the send that *link describes, which its CQE will call id, and moves *link on.
 * The request's note says whether it had a doorbell of its own.
 */
bool lab_infinihost_post(struct lab_hca *hca, struct lab_hcr_qp *qp, struct lab_wqe_link *link,
			 uint32_t id);
/* A busy card follows links and not doorbells, so the two must agree. */
void lab_infinihost_check_link(struct lab_hca *hca, struct lab_hcr_qp *qp, uint32_t previous,
			       const struct lab_wqe_link *rung);

#endif
