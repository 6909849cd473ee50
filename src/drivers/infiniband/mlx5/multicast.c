/* Multicast groups. Firmware keeps the table; we only remember what to leave. */
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include "queues.h"

static struct mlx5_membership *find(const struct mlx5_qp *qp, const struct ib_gid *mgid)
{
	list_for_each(struct mlx5_membership, membership, &qp->memberships, link)
		if (memcmp(&membership->mgid, mgid, sizeof(*mgid)) == 0)
			return membership;
	return NULL;
}

int mlx5_attach_multicast(struct ib_qp *verbs, const struct ib_gid *mgid, uint16_t mlid)
{
	struct mlx5_qp *qp = verbs->driver_data;

	(void)mlid;
	if (find(qp, mgid))
		return 0;

	struct mlx5_membership *membership = mem_alloc(sizeof(*membership));

	if (!membership)
		return -ENOMEM;

	struct mlx5_mcg_in *input = mlx5_prepare(qp->hca, MLX5_ATTACH_TO_MCG, 0);

	prm_set(input, MLX5_MCG_QPN, qp->object.number);
	memcpy(prm_part(input, MLX5_MCG_GID), mgid, sizeof(*mgid));

	int rc = mlx5_run(qp->hca, sizeof(*input), MLX5_HEADER_BYTES);

	if (rc) {
		mem_free(membership);
		return rc;
	}
	membership->mgid = *mgid;
	list_append(&qp->memberships, &membership->link);
	mlx5_hold(qp->hca, &membership->object, MLX5_DETACH_FROM_MCG, qp->object.number);
	return 0;
}

static void leave(struct mlx5_qp *qp, struct mlx5_membership *membership)
{
	mlx5_release(qp->hca, &membership->object);
	list_remove(&membership->link);
	mem_free(membership);
}

void mlx5_detach_multicast(struct ib_qp *verbs, const struct ib_gid *mgid)
{
	struct mlx5_membership *membership = find(verbs->driver_data, mgid);

	if (membership)
		leave(verbs->driver_data, membership);
}

void mlx5_leave_all_groups(struct mlx5_qp *qp)
{
	list_for_each_safe(struct mlx5_membership, membership, &qp->memberships, link)
		leave(qp, membership);
}
