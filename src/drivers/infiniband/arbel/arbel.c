/* Bring-up of Arbel and Sinai. */
#include "arbel.h"

/* Static rates, as a share of the port's speed. */
enum {
	RATE_FULL,
	RATE_QUARTER,
	RATE_EIGHTH,
	RATE_HALF,
};

static int query_firmware(struct mlx *hca)
{
	const struct arbelprm_query_fw_st *fw = hca->reply;
	int rc = mlx_query_firmware(hca);

	if (!rc)
		hca->eq_doorbell = mlx_register_at(&hca->registers,
						   prm_get64(fw, ARBEL_FW_EQ_SET_CI_BASE_ADDR));
	return rc;
}

/* A card that has memory attached may need it, although its tables are in ours. */
static int enable_attached_memory(struct mlx *hca)
{
	int rc = mlx_command(hca, MLX_ENABLE_LAM, 0);

	/* No driver is known to send DISABLE_LAM: iPXE skips it, and Linux mistakes its opcode. */
	hca->needs_reset |= !rc;
	if (hca->status != MLX_STATUS_NO_ATTACHED_MEMORY)
		return rc;
	error_clear();
	return 0;
}

static int query_limits(struct mlx *hca)
{
	const struct arbelprm_query_dev_lim_st *lim = hca->reply;
	int rc = infinihost_query_limits(hca);

	if (rc)
		return rc;
	hca->limits.rdb.reserved = 1U << prm_get(lim, ARBEL_LIM_LOG2_RSVD_RDBS);
	return infinihost_apply_limits(hca);
}

static int map_tables(struct mlx *hca)
{
	struct mlx_table *contexts = &hca->tables[MLX_TABLE_UAR_CONTEXT];

	*contexts = (struct mlx_table){ 0 };
	mlx_size_table(hca, MLX_TABLE_UAR_SCRATCH, hca->uar_page + 1,
		       hca->dev_lim.uar_scratch_entry_sz);

	uint64_t bytes = mlx_place_tables(hca, 0);

	/* Each UAR has a page of doorbell records. Like Linux and iPXE, we back only our own. */
	mlx_size_table(hca, MLX_TABLE_UAR_CONTEXT, hca->uar_page + 1, PAGE_BYTES);
	contexts->base = align_up(bytes, 1UL << contexts->log_bytes);

	int rc = mlx_set_icm_size(hca, contexts->base + (1UL << contexts->log_bytes));

	if (!rc)
		rc = mlx_map_icm(hca, 0, bytes, &hca->mtts);
	if (!rc)
		rc = mlx_map_icm(hca, contexts->base + hca->uar_page * PAGE_BYTES, PAGE_BYTES,
				 &hca->records);
	if (rc)
		return rc;
	hca->mtts += hca->tables[MLX_TABLE_MTT].base;
	arbel_claim_record(hca, MLX_RECORD_SEPARATOR, ARBEL_RECORD_SEPARATOR, 0);
	return 0;
}

static int init_hca(struct mlx *hca)
{
	struct arbelprm_init_hca_st *init = mlx_mailbox(hca);
	void *bases = prm_part(init, ARBEL_INIT_QPC_EEC_CQC_EQC_RDB_PARAMETERS);
	struct arbelprm_uar_params_st *uars = prm_part(init, ARBEL_INIT_UAR_PARAMETERS);
	const struct mlx_table *uar_contexts = &hca->tables[MLX_TABLE_UAR_CONTEXT];

	prm_set(init, ARBEL_INIT_UDP, 1);
	/* Checksums, with their pseudo-headers in both directions. */
	prm_set(init, ARBEL_INIT_CE, hca->limits.checksum);
	prm_set(init, ARBEL_INIT_SPH, hca->limits.checksum);
	prm_set(init, ARBEL_INIT_RPH, hca->limits.checksum);
	mlx_describe_tables(hca, bases, prm_part(init, ARBEL_INIT_MULTICAST_PARAMETERS),
			    prm_part(init, ARBEL_INIT_TPT_PARAMETERS));
	infinihost_describe_tables(hca, bases);
	prm_set(uars, ARBEL_UAR_LOG_MAX_UARS, uar_contexts->log_entries);
	prm_set64(uars, ARBEL_UAR_SCRATCH_BASE_ADDR, hca->tables[MLX_TABLE_UAR_SCRATCH].base);
	prm_set64(uars, ARBEL_UAR_CONTEXT_BASE_ADDR, uar_contexts->base);
	return mlx_command_undoable(hca, MLX_INIT_HCA, 0, MLX_CLOSE_HCA);
}

static int start_firmware(struct mlx *hca)
{
	int rc = query_firmware(hca);

	if (!rc)
		rc = enable_attached_memory(hca);
	if (!rc)
		rc = mlx_run_firmware(hca);
	if (!rc)
		rc = query_limits(hca);
	if (!rc)
		rc = map_tables(hca);
	return rc ? rc : init_hca(hca);
}

static uint8_t static_rate(const struct ib_port *port, enum ib_rate rate)
{
	unsigned int slowdown = infinihost_slowdown(port, rate);

	if (slowdown == 1)
		return RATE_FULL;
	if (slowdown == 2)
		return infinihost_usable_rate(port, RATE_HALF);
	return infinihost_usable_rate(port, slowdown <= 4 ? RATE_QUARTER : RATE_EIGHTH);
}

static const struct mlx_family arbel = {
	.verbs = {
		MLX_COMMON_VERBS,
		.open_port = infinihost_open_port,
		.post_send = arbel_post_send,
		.post_receive = arbel_post_receive,
		.ring_send = arbel_ring_send,
		.ring_receive = arbel_ring_receive,
		.poll_cq = arbel_poll_cq,
	},
	.start_firmware = start_firmware,
	.describe_eq = arbel_describe_eq,
	.describe_cq = arbel_describe_cq,
	.describe_qp = arbel_describe_qp,
	.prepare_qp = arbel_prepare_qp,
	.report_events = arbel_report_events,
	.static_rate = static_rate,
	.reset_value = INFINIHOST_RESET_VALUE,
	.member_flags = INFINIHOST_MEMBER_VALID,
	.log_rq_stride = INFINIHOST_LOG_RQ_STRIDE,
	.repeats_source_lid = true,
	.rotates_keys = true,
};

static int arbel_start(struct pci_device *pci)
{
	return mlx_start(pci, &arbel);
}

static const struct pci_id arbel_ids[] = {
	{ PCI_VENDOR_MELLANOX, 0x6282, "InfiniHost III Ex", 0 },
	{ PCI_VENDOR_MELLANOX, 0x6274, "InfiniHost III Lx", 0 },
	{ PCI_VENDOR_MELLANOX, 0x5e8c, "InfiniHost III Lx", 0 },
	{ PCI_VENDOR_TOPSPIN, 0x6282, "InfiniHost III Ex", 0 },
	{ PCI_VENDOR_TOPSPIN, 0x6274, "InfiniHost III Lx", 0 },
	{ PCI_VENDOR_TOPSPIN, 0x5e8c, "InfiniHost III Lx", 0 },
};

static const struct pci_driver arbel_driver = {
	.name = "arbel",
	.ids = arbel_ids,
	.id_count = ARRAY_SIZE(arbel_ids),
	.start = arbel_start,
	.remove = mlx_remove,
	.halt = mlx_halt,
};
TABLE_ENTRY(pci_drivers, arbel_driver);
