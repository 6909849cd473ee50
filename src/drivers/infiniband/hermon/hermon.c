/*
 * Bring-up of Hermon. Like iPXE, and unlike Linux, we leave the ownership word alone: reading it
 * claims the card, and Linux will not take a card on which a claim was left behind.
 */
#include "hermon.h"

#define RESET_VALUE 0x01000001 /* ConnectX-3 is said to need the high bit; the others accept it */
#define COMMAND_INTERFACE 3    /* revision 2 has other port commands */
#define INIT_HCA_VERSION 2
#define FIRST_QUEUE_UAR 128 /* the pages below ring only event queues */
#define EQS_PER_UAR 4
#define NAMEABLE_EQS 256  /* in the context of a CQ */
#define PHYSICAL_EQS 1024 /* Linux backs this many, however few it uses */
#define CMPT_ARRAY_ENTRIES (1UL << 24)
#define MEMBER_BLOCK_LOOPBACK (1U << 30)

static int query_firmware(struct mlx *hca)
{
	const struct mlxprm_query_fw_st *fw = hca->reply;
	const struct hermonprm_query_fw_st *own = hca->reply;
	int rc = mlx_query_firmware(hca);

	if (rc)
		return rc;
	/* Only the first dword says that there was an error. No card is known to use another BAR.
	 */
	hca->error_dwords = hca->error_dwords && !prm_get(own, HERMON_FW_ERROR_BUF_BAR);
	if (prm_get(fw, MLX_FW_CMD_INTERFACE_REV) != COMMAND_INTERFACE)
		return error_set(
			-ENODEV,
			"the card's firmware (%s) is not supported. Update it with mstflint.",
			hca->device.firmware_version);
	return 0;
}

static int query_limits(struct mlx *hca)
{
	const struct hermonprm_query_dev_cap_st *cap = hca->reply;
	struct mlx_limits *limits = &hca->limits;
	int rc = mlx_query_limits(hca);

	if (rc)
		return rc;

	/* iPXE trusts the count and Linux the logarithm. An EQ on a reserved UAR has no doorbell.
	 */
	uint32_t reserved_eqs = MAX(prm_get(cap, HERMON_CAP_NUM_RSVD_EQS),
				    1U << prm_get(cap, HERMON_CAP_LOG2_RSVD_EQS));

	limits->eq.reserved = MAX(reserved_eqs, EQS_PER_UAR * hca->dev_lim.reserved_uars);
	limits->eq.most = MIN(1U << prm_get(cap, HERMON_CAP_LOG_MAX_EQ), NAMEABLE_EQS);
	limits->rdb.entry_bytes = prm_get(cap, HERMON_CAP_RDMARDC_ENTRY_SZ);
	limits->altc_bytes = prm_get(cap, HERMON_CAP_ALTC_ENTRY_SZ);
	limits->auxc_bytes = prm_get(cap, HERMON_CAP_AUX_ENTRY_SZ);
	limits->cmpt_bytes = prm_get(cap, HERMON_CAP_C_MPT_ENTRY_SZ);
	limits->log_message_bytes = prm_get(cap, HERMON_CAP_LOG_MAX_MSG);
	limits->mtu = IB_MTU_4096; /* of a QP; each port has a limit of its own */
	limits->mixed_ports = prm_get(cap, HERMON_CAP_DPDP);
	limits->port_sensing =
		limits->mixed_ports && (hca->pci->id->driver_data & HERMON_ALWAYS_SENSES ||
					prm_get(cap, HERMON_CAP_SENSE_SUPPORT));
	rc = mlx_apply_limits(hca, FIRST_QUEUE_UAR);
	hca->device.limits.flags |= IB_CAN_VENDOR_SMP | IB_NEEDS_QP1_LANE;
	if (prm_get(cap, HERMON_CAP_PORT_MANAGEMENT_EVENT))
		hca->device.limits.flags |= IB_CAN_REPORT_SETS;
	hca->eq_doorbell = hca->uars.regs + hca->eq.number / EQS_PER_UAR * PAGE_BYTES + 0x800 +
			   hca->eq.number % EQS_PER_UAR * 8;
	return rc;
}

/* ICM starts with the cMPT: four sparse arrays, with an entry for each object of four tables. */
static int map_tables(struct mlx *hca)
{
	static const uint8_t cmpt_order[] = { MLX_TABLE_QP, MLX_TABLE_SRQ, MLX_TABLE_CQ,
					      MLX_TABLE_EQ };
	const struct mlx_limits *limits = &hca->limits;
	uint32_t qps = 1U << hca->tables[MLX_TABLE_QP].log_entries;
	uint64_t array_bytes = CMPT_ARRAY_ENTRIES * limits->cmpt_bytes;
	uint64_t start = ARRAY_SIZE(cmpt_order) * array_bytes;
	uint8_t *tables;

	mlx_size_table(hca, MLX_TABLE_EQ, PHYSICAL_EQS, limits->eq.entry_bytes);
	mlx_size_table(hca, MLX_TABLE_MTT, hermon_mtt_index(hca, HERMON_MTT_COUNT),
		       limits->mtt.entry_bytes);
	mlx_size_table(hca, MLX_TABLE_ALTC, qps, limits->altc_bytes);
	mlx_size_table(hca, MLX_TABLE_AUXC, qps, limits->auxc_bytes);

	uint64_t bytes = mlx_place_tables(hca, start);
	int rc = mlx_set_icm_size(hca, start + bytes);

	for (size_t i = 0; i < ARRAY_SIZE(cmpt_order) && !rc; i++)
		rc = mlx_map_icm(hca, i * array_bytes,
				 (uint64_t)limits->cmpt_bytes
					 << hca->tables[cmpt_order[i]].log_entries,
				 NULL);
	if (!rc)
		rc = mlx_map_icm(hca, start, bytes, &tables);
	if (!rc)
		hca->mtts = tables + (hca->tables[MLX_TABLE_MTT].base - start);
	return rc;
}

/* Left at zero: the cMPT's base, and the choice of 32-byte entries and plain multicast tables. */
static int init_hca(struct mlx *hca)
{
	struct hermonprm_init_hca_st *init = mlx_mailbox(hca);
	struct mlxprm_multicastparam_st *multicast =
		prm_part(init, HERMON_INIT_MULTICAST_PARAMETERS);

	prm_set(init, HERMON_INIT_VERSION, INIT_HCA_VERSION);
	prm_set(init, HERMON_INIT_UDP, 1);
	prm_set(init, HERMON_INIT_CE, hca->limits.checksum);
	mlx_describe_tables(hca, prm_part(init, HERMON_INIT_QPC_EEC_CQC_EQC_RDB_PARAMETERS),
			    multicast, prm_part(init, HERMON_INIT_TPT_PARAMETERS));
	prm_set(multicast, MLX_MC_TABLE_HASH_SZ, log2_floor(mlx_multicast_buckets(hca)));
	prm_set64(init, HERMON_INIT_ALTC_BASE_ADDR, hca->tables[MLX_TABLE_ALTC].base);
	prm_set64(init, HERMON_INIT_AUXC_BASE_ADDR, hca->tables[MLX_TABLE_AUXC].base);
	prm_set(init, HERMON_INIT_LOG_NUM_RD, log2_floor(hca->device.limits.read_depth));
	prm_set(init, HERMON_INIT_LOG_MAX_UARS, log2_ceil(hca->uar_page + 1));
	return mlx_command_undoable(hca, MLX_INIT_HCA, 0, MLX_CLOSE_HCA);
}

static int start_firmware(struct mlx *hca)
{
	int rc = query_firmware(hca);

	if (!rc)
		rc = mlx_run_firmware(hca);
	if (!rc)
		rc = query_limits(hca);
	if (!rc)
		rc = map_tables(hca);
	return rc ? rc : init_hca(hca);
}

static const struct mlx_family hermon = {
	.verbs = {
		MLX_COMMON_VERBS,
		.apply_port_type = hermon_apply_port_type,
		.prepare_port = hermon_prepare_port,
		.open_port = hermon_open_port,
		.post_send = hermon_post_send,
		.post_receive = hermon_post_receive,
		.ring_send = hermon_ring_send,
		.ring_receive = hermon_ring_receive,
		.poll_cq = hermon_poll_cq,
	},
	.start_firmware = start_firmware,
	.probe_ports = hermon_probe_ports,
	.describe_eq = hermon_describe_eq,
	.describe_cq = hermon_describe_cq,
	.describe_qp = hermon_describe_qp,
	.prepare_qp = hermon_prepare_qp,
	.report_events = hermon_report_events,
	.static_rate = hermon_static_rate,
	.reset_value = RESET_VALUE,
	.member_flags = MEMBER_BLOCK_LOOPBACK,
	.log_rq_stride = HERMON_LOG_RQ_STRIDE,
	.spare_sends = HERMON_SPARE_SENDS,
	.has_reset_semaphore = true,
	.has_toggle = true,
	.owner_alternates = true,
	.counts_members = true,
	.has_one_special_base = true,
	.rotates_keys = true,
	.names_mtts_by_offset = true,
};

int hermon_start(struct pci_device *pci)
{
	return mlx_start(pci, &hermon);
}

/* ConnectX and ConnectX-2 share most of their ids. */
static const struct pci_id hermon_ids[] = {
	{ PCI_VENDOR_MELLANOX, 0x6340, "ConnectX", HERMON_ALWAYS_SENSES },
	{ PCI_VENDOR_MELLANOX, 0x634a, "ConnectX", HERMON_ALWAYS_SENSES },
	{ PCI_VENDOR_MELLANOX, 0x6354, "ConnectX", HERMON_ALWAYS_SENSES },
	{ PCI_VENDOR_MELLANOX, 0x6732, "ConnectX", HERMON_ALWAYS_SENSES },
	{ PCI_VENDOR_MELLANOX, 0x673c, "ConnectX", HERMON_ALWAYS_SENSES },
	{ PCI_VENDOR_MELLANOX, 0x6746, "ConnectX-2", HERMON_ALWAYS_SENSES },
	{ PCI_VENDOR_MELLANOX, 0x6778, "ConnectX-2", HERMON_ALWAYS_SENSES },
	{ PCI_VENDOR_MELLANOX, 0x1003, "ConnectX-3", 0 },
	{ PCI_VENDOR_MELLANOX, 0x1007, "ConnectX-3 Pro", 0 },
};

static const struct pci_driver hermon_driver = {
	.name = "hermon",
	.ids = hermon_ids,
	.id_count = ARRAY_SIZE(hermon_ids),
	.start = hermon_start,
	.remove = mlx_remove,
	.halt = mlx_halt,
};
TABLE_ENTRY(pci_drivers, hermon_driver);
