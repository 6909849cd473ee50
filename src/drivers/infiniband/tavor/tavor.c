/*
 * Bring-up of Tavor. Its tables lie in the card's own memory, below the firmware. We never read or
 * write that memory ourselves, so it makes no difference whether a BAR shows it or it is hidden.
 */
#include "tavor.h"

#define MTT_SEGMENT_BYTES 64 /* what INIT_HCA's mtt_segment_size of 0 means */

enum {
	RATE_FULL,
	RATE_2_5,
	RATE_10,
	RATE_5,
};

static int query_limits(struct mlx *hca)
{
	int rc = infinihost_query_limits(hca);

	if (rc)
		return rc;
	hca->limits.mtt.entry_bytes = MTT_SEGMENT_BYTES; /* the field came with Arbel */
	return infinihost_apply_limits(hca);
}

static int place_tables(struct mlx *hca, uint64_t firmware_start)
{
	const struct tavorprm_query_ddr_st *ddr = hca->reply;
	int rc = mlx_command(hca, MLX_QUERY_DDR, 0);

	if (rc)
		return rc;

	uint64_t start = prm_get64(ddr, TAVOR_DDR_START_ADR);

	rc = query_limits(hca);
	if (rc)
		return rc;
	/* Tavor cannot be told to use only some of its UARs. */
	mlx_size_table(hca, MLX_TABLE_UAR_SCRATCH, hca->limits.uars,
		       hca->dev_lim.uar_scratch_entry_sz);
	if (start + mlx_place_tables(hca, start) > firmware_start)
		return error_set(-ENODEV, "the card has too little memory for its tables.");
	return 0;
}

static int init_hca(struct mlx *hca)
{
	struct tavorprm_init_hca_st *init = mlx_mailbox(hca);
	void *bases = prm_part(init, TAVOR_INIT_QPC_EEC_CQC_EQC_RDB_PARAMETERS);

	prm_set(init, TAVOR_INIT_UDP, 1);
	mlx_describe_tables(hca, bases, prm_part(init, TAVOR_INIT_MULTICAST_PARAMETERS),
			    prm_part(init, TAVOR_INIT_TPT_PARAMETERS));
	infinihost_describe_tables(hca, bases);
	prm_set64(init, TAVOR_INIT_UAR_SCRATCH_BASE_ADDR, hca->tables[MLX_TABLE_UAR_SCRATCH].base);
	return mlx_command_undoable(hca, MLX_INIT_HCA, 0, MLX_CLOSE_HCA);
}

static int start_firmware(struct mlx *hca)
{
	const struct tavorprm_query_fw_st *fw = hca->reply;
	int rc = mlx_command_undoable(hca, MLX_SYS_EN, 0, MLX_SYS_DIS);

	if (!rc)
		rc = mlx_query_firmware(hca);
	if (!rc)
		rc = place_tables(hca, prm_get64(fw, TAVOR_FW_BASE_ADDR));
	return rc ? rc : init_hca(hca);
}

static uint8_t static_rate(const struct ib_port *port, enum ib_rate rate)
{
	if (infinihost_slowdown(port, rate) == 1)
		return RATE_FULL;
	if (rate == IB_RATE_2_5)
		return RATE_2_5;
	return infinihost_usable_rate(port, rate == IB_RATE_5 ? RATE_5 : RATE_10);
}

static const struct mlx_family tavor = {
	.verbs = {
		MLX_COMMON_VERBS,
		.open_port = infinihost_open_port,
		.post_send = tavor_post_send,
		.post_receive = tavor_post_receive,
		.ring_send = tavor_ring_send,
		.ring_receive = tavor_ring_receive,
		.poll_cq = tavor_poll_cq,
	},
	.start_firmware = start_firmware,
	.describe_eq = tavor_describe_eq,
	.describe_cq = tavor_describe_cq,
	.describe_qp = tavor_describe_qp,
	.prepare_qp = tavor_prepare_qp,
	.report_events = tavor_report_events,
	.static_rate = static_rate,
	.reset_value = INFINIHOST_RESET_VALUE,
	.member_flags = INFINIHOST_MEMBER_VALID,
	.log_rq_stride = INFINIHOST_LOG_RQ_STRIDE,
	.repeats_source_lid = true,
	.has_own_memory = true,
	.sleeps_after_reset = true,
};

static int tavor_start(struct pci_device *pci)
{
	return mlx_start(pci, &tavor);
}

static const struct pci_id tavor_ids[] = {
	{ PCI_VENDOR_MELLANOX, 0x5a44, "InfiniHost", 0 },
	{ PCI_VENDOR_MELLANOX, 0x6278, "InfiniHost III Ex", 0 },
	{ PCI_VENDOR_TOPSPIN, 0x5a44, "InfiniHost", 0 },
	{ PCI_VENDOR_TOPSPIN, 0x6278, "InfiniHost III Ex", 0 },
};

static const struct pci_driver tavor_driver = {
	.name = "tavor",
	.ids = tavor_ids,
	.id_count = ARRAY_SIZE(tavor_ids),
	.start = tavor_start,
	.remove = mlx_remove,
	.halt = mlx_halt,
};
TABLE_ENTRY(pci_drivers, tavor_driver);
