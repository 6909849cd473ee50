/*
 * A Hermon port as Ethernet. The card stays in its default steering mode with empty MAC and VLAN
 * tables, so every frame misses and goes to our one queue pair.
 */
#include "../hermon.h"
#include "layouts.h"

#define SET_ETHERNET_PORT (MLX_SET_PORT | MLX_OP_MODIFIER(1))
#define FORM_GENERAL (0 << 8)
#define FORM_RECEIVE_QPS (1 << 8)

/* The indexes that lie beyond, or at the end of, the two tables. */
#define MAC_MISS_INDEX 128
#define VLAN_MISS_INDEX 127
#define NO_VLAN_INDEX 126
#define MULTICAST_TO_DEFAULT_QP 2

#define MTU_ETHERNET 7
#define LOG_MESSAGE_ANY 31
#define LINK_TYPE_ETHERNET 1
#define SPEED_MASK 0x6f

/* This form of SET_PORT makes the port Ethernet. Pause frames are on, as under Linux. */
static int prepare_port(struct ib_port *port, unsigned int frame_bytes)
{
	struct mlx *hca = mlx_of(port->device);
	struct hermonprm_set_port_general_context_st *general = mlx_mailbox(hca);

	prm_set(general, HERMON_GENERAL_V_MTU, 1);
	prm_set(general, HERMON_GENERAL_MTU, frame_bytes);
	prm_set(general, HERMON_GENERAL_V_PPTX, 1);
	prm_set(general, HERMON_GENERAL_PPTX, 1);
	prm_set(general, HERMON_GENERAL_V_PPRX, 1);
	prm_set(general, HERMON_GENERAL_PPRX, 1);
	return mlx_command(hca, SET_ETHERNET_PORT, FORM_GENERAL | port->number);
}

static int steer_all_frames(struct mlx *hca, const struct ib_qp *qp)
{
	struct hermonprm_set_port_rqp_calc_st *steering = mlx_mailbox(hca);

	prm_set(steering, HERMON_RQP_BASE_QPN, qp->qpn);
	prm_set(steering, HERMON_RQP_MAC_MISS_INDEX, MAC_MISS_INDEX);
	prm_set(steering, HERMON_RQP_VLAN_MISS_INDEX, VLAN_MISS_INDEX);
	prm_set(steering, HERMON_RQP_NO_VLAN_INDEX, NO_VLAN_INDEX);
	prm_set(steering, HERMON_RQP_EN_UC_PROMISC, 1);
	prm_set(steering, HERMON_RQP_PROMISC_QPN, qp->qpn);
	prm_set(steering, HERMON_RQP_MC_PROMISC_MODE, MULTICAST_TO_DEFAULT_QP);
	prm_set(steering, HERMON_RQP_DEF_MCAST_QPN, qp->qpn);
	return mlx_command(hca, SET_ETHERNET_PORT, FORM_RECEIVE_QPS | qp->port->number);
}

static int open_port(struct ib_qp *qp)
{
	return steer_all_frames(mlx_of(qp->port->device), qp) ?: hermon_open_port(qp->port);
}

static unsigned int mbps_of(unsigned int code)
{
	static const struct {
		uint8_t code;
		uint16_t mbps;
	} speeds[] = { { 0x04, 100 },	{ 0x02, 1000 },	 { 0x00, 10000 }, { 0x01, 10000 },
		       { 0x08, 20000 }, { 0x40, 40000 }, { 0x20, 56000 } };

	for (size_t i = 0; i < ARRAY_SIZE(speeds); i++)
		if (speeds[i].code == (code & SPEED_MASK))
			return speeds[i].mbps;
	return 0;
}

static int query_link(struct ib_port *port, struct ib_ethernet_link *link)
{
	struct mlx *hca = mlx_of(port->device);
	const struct hermonprm_query_port_cap_st *cap = hca->reply;
	int rc = mlx_command(hca, MLX_QUERY_PORT, port->number);

	if (!rc)
		*link = (struct ib_ethernet_link){
			.is_up = prm_get(cap, HERMON_PORT_LINK_STATE),
			.mbps = mbps_of(prm_get(cap, HERMON_PORT_ETH_LINK_SPEED)),
		};
	return rc;
}

static void describe_qp(void *context)
{
	struct mlxprm_queue_pair_ee_context_entry_st *common = context;
	struct hermonprm_queue_pair_ee_context_entry_st *qpc = context;
	struct hermonprm_address_path_st *path = prm_part(qpc, HERMON_QPC_PRIMARY_ADDRESS_PATH);

	prm_set(common, MLX_QPC_MTU, MTU_ETHERNET);
	prm_set(common, MLX_QPC_MSG_MAX, LOG_MESSAGE_ANY);
	prm_set(path, HERMON_PATH_LINK_TYPE, LINK_TYPE_ETHERNET);
}

static void read_frame(const struct hermonprm_completion_queue_entry_st *entry,
		       struct ib_completion *into)
{
	/* Without its 802.1ad tag a frame would pass for untagged. An empty one is just dropped. */
	bool is_useless = prm_get(entry, HERMON_CQE_BAD_FCS) || prm_get(entry, HERMON_CQE_SVLAN);

	into->len = is_useless ? 0 : prm_get(entry, HERMON_CQE_BYTE_CNT);
	into->has_tag = prm_get(entry, HERMON_CQE_CVLAN);
	into->tag = prm_get(entry, HERMON_CQE_TAG);
	into->checksum_ok = prm_get(entry, HERMON_CQE_IPOK) &&
			    !prm_get(entry, HERMON_CQE_IPV4_FRAGMENT) &&
			    (prm_get(entry, HERMON_CQE_TCP) || prm_get(entry, HERMON_CQE_UDP)) &&
			    prm_get(entry, HERMON_CQE_CHECKSUM) == 0xffff;
}

static const struct hermon_ethernet ethernet = {
	.verbs = { prepare_port, open_port, query_link },
	.describe_qp = describe_qp,
	.read_frame = read_frame,
};
TABLE_ENTRY(hermon_ethernets, ethernet);
