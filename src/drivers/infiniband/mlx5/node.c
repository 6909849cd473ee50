/* Who the function is: its board id and GUID, and the name by which the fabric lists it. */
#include <ipxe/format.h>
#include <ipxe/string.h>
#include <ipxe/version.h>
#include "card.h"

/* A card that does not tell works all the same. */
static int query_board(struct mlx5 *hca)
{
	const struct mlx5_query_adapter_out *adapter = mlx5_prepare(hca, MLX5_QUERY_ADAPTER, 0);
	const uint8_t *psid = prm_part(adapter, MLX5_ADAPTER_PSID);
	int rc = mlx5_run(hca, MLX5_HEADER_BYTES, sizeof(*adapter));

	if (rc)
		return hca->commands.status ? 0 : rc;
	hca->ieee_vendor_id = prm_get(adapter, MLX5_ADAPTER_IEEE_VENDOR_ID);
	for (size_t i = 0; i < sizeof(hca->device.board_id) - 1; i++)
		hca->device.board_id[i] = psid[i] >= ' ' && psid[i] <= '~' ? psid[i] : 0;
	return 0;
}

/* Without `ib_virt`, the verbs layer asks for the GUID by SMP. */
static int query_management(struct mlx5 *hca)
{
	const struct mlx5_query_vport_context_out *context = mlx5_reply(hca);

	if (mlx5_cap(hca, IB_VIRT)) {
		int rc = mlx5_query_vport(hca, 1);

		if (rc)
			return rc;
		hca->device.node_guid = prm_get64(context, MLX5_VPORT_NODE_GUID);
		if (!prm_get(context, MLX5_VPORT_HAS_SMI))
			return 0;
	}
	/* Firmware is thought to answer every SMP itself, but Linux and iPXE both make a QP0. */
	hca->device.limits.flags |= IB_CAN_QP0;
	return 0;
}

/* So that ibnetdiscover shows which nodes are still booting. A refusal costs only that. */
static int describe_node(struct mlx5 *hca)
{
	char ours[MLX5_NODE_DESCRIPTION_BYTES] = "";

	format(ours, sizeof(ours), "ibboot " IBBOOT_VERSION " %s", hca->device.model);

	/* After a restart, what stands there may be ours. */
	int rc = hca->renamed ? 0
			      : mlx5_read_register(hca, MLX5_REG_NODE_DESCRIPTION,
						   hca->own_description, sizeof(ours));

	if (!rc)
		rc = mlx5_write_register(hca, MLX5_REG_NODE_DESCRIPTION, ours, sizeof(ours));
	hca->renamed |= !rc;
	return hca->commands.status ? 0 : rc;
}

int mlx5_learn_node(struct mlx5 *hca)
{
	return query_board(hca) ?: query_management(hca) ?: describe_node(hca);
}

/* Linux keeps whichever description it finds. */
void mlx5_restore_description(struct mlx5 *hca)
{
	if (hca->renamed && hca->initialised.release && !hca->failed)
		hca->renamed =
			mlx5_write_register(hca, MLX5_REG_NODE_DESCRIPTION, hca->own_description,
					    sizeof(hca->own_description));
}
