/* ConnectX to ConnectX-3. */
#ifndef LAB_HCR_HERMON_HERMON_H
#define LAB_HCR_HERMON_HERMON_H

#include "hcr/card.h"

enum {
	LAB_HERMON_EQ_PAGES = 128,
	LAB_HERMON_LOG_BLUEFLAME = 9, /* bytes in a register, which has two halves */
};

extern const struct lab_chip lab_hermon_chip;

/* firmware.c: members of struct lab_chip and struct lab_formats. */
bool lab_hermon_read_register(struct lab_hca *hca, uint32_t offset, uint32_t *value);
bool lab_hermon_write_register(struct lab_hca *hca, uint32_t offset, uint32_t value);
void lab_hermon_describe_firmware(const struct lab_hca *hca, uint8_t *out);
void lab_hermon_describe_limits(const struct lab_hca *hca, uint8_t *out);
void lab_hermon_read_layout(const struct lab_hca *hca, const uint8_t *box,
			    struct lab_layout *layout);
uint8_t lab_hermon_prepare_port(struct lab_hca_port *port, struct lab_command *command);
uint8_t lab_hermon_describe_port(struct lab_hca_port *port, struct lab_command *command);

/* ethernet.c: more of them. */
uint8_t lab_hermon_describe_ethernet(struct lab_hca_port *port, struct lab_command *command);
void lab_hermon_fit_ports(struct lab_hca *hca);

/* kinds.c */
bool lab_hermon_check_config(const struct lab_hca_config *config, struct lab_complaint to);
const struct lab_pci_shape *lab_hermon_pci_shape(const struct lab_hca_config *config);

/* work_queues.c */
void lab_hermon_ring_send(struct lab_hca *hca, struct lab_hcr_qp *qp);
void lab_hermon_peek_send(struct lab_hca *hca, const struct lab_hcr_qp *qp, struct lab_peek *peek);
bool lab_hermon_take_receive(struct lab_hca *hca, struct lab_rq *rq, struct lab_receive *receive);
uint32_t lab_hermon_spare_wqes(const struct lab_sq *sq);

#endif
