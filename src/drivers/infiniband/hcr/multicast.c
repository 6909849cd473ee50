/*
 * The card finds a group by hashing its MGID and following a chain from there. We keep the groups
 * ourselves and write out a whole chain when one of them changes. The first group of a chain lies
 * at the hash, and each other one at a place of its own in the table's upper half.
 */
#include <ipxe/string.h>
#include "queues.h"

static int write_group(struct mlx *hca, const struct mlx_group *group, uint32_t index,
		       uint32_t next)
{
	struct mlxprm_mgm_entry_st *entry = mlx_mailbox(hca);
	be32 *list = prm_part(entry, MLX_MGM_QPS);
	unsigned int count = 0;

	for (unsigned int slot = 0; slot < MLX_QUEUES; slot++)
		if (group->members >> slot & 1)
			list[count++] =
				cpu_to_be32(hca->qps[slot].number | hca->family->member_flags);
	memcpy(prm_part(entry, MLX_MGM_MGID), &group->mgid, sizeof(group->mgid));
	prm_set(entry, MLX_MGM_NEXT_GID_INDEX, next);
	if (hca->family->counts_members)
		prm_set(entry, MLX_MGM_MEMBERS_COUNT, count);
	return mlx_command(hca, MLX_WRITE_MGM, index);
}

/* From the tail to the head, so that packets which arrive meanwhile find a whole chain. */
static int write_chain(struct mlx *hca, uint16_t hash)
{
	const struct mlx_group empty = { 0 }, *earliest = &empty;
	uint32_t next = 0;

	for (unsigned int i = MLX_GROUPS; i--;) {
		const struct mlx_group *group = &hca->groups[i];

		if (!group->members || group->hash != hash)
			continue;
		if (earliest != &empty) {
			uint32_t index = mlx_multicast_buckets(hca) + (earliest - hca->groups);
			int rc = write_group(hca, earliest, index, next);

			if (rc)
				return rc;
			next = index;
		}
		earliest = group;
	}
	return write_group(hca, earliest, hash, next);
}

/* The group's slot, else a free one, else NULL. */
static struct mlx_group *find_group(struct mlx *hca, const struct ib_gid *mgid)
{
	struct mlx_group *unused = NULL;

	for (unsigned int i = hca->device.limits.multicast_groups; i--;) {
		struct mlx_group *group = &hca->groups[i];

		if (!group->members)
			unused = group;
		else if (memcmp(&group->mgid, mgid, sizeof(*mgid)) == 0)
			return group;
	}
	return unused;
}

int mlx_attach_multicast(struct ib_qp *verbs, const struct ib_gid *mgid, uint16_t mlid)
{
	const struct mlx_qp *qp = verbs->driver_data;
	struct mlx *hca = qp->hca;
	struct mlx_group *group = find_group(hca, mgid);

	(void)mlid;
	if (!group)
		return error_set(-ENOSPC, "the card has no room for another multicast group.");

	unsigned int others = 0;

	for (unsigned int slot = 0; slot < MLX_QUEUES; slot++)
		others += slot != qp->slot && group->members >> slot & 1;
	if (others >= hca->dev_lim.max_qp_per_mcg)
		return error_set(-ENOSPC,
				 "the card has no room for another member of a multicast group.");
	memcpy(mlx_mailbox(hca), mgid, sizeof(*mgid));

	int rc = mlx_command(hca, MLX_MGID_HASH, 0);
	uint32_t members = group->members;

	if (rc)
		return rc;
	*group = (struct mlx_group){ *mgid, hca->result, members | 1U << qp->slot };
	rc = write_chain(hca, group->hash);
	if (rc)
		group->members = members;
	return rc;
}

static void leave(const struct mlx_qp *qp, struct mlx_group *group)
{
	struct mlx *hca = qp->hca;

	if (!(group->members >> qp->slot & 1))
		return;
	group->members &= ~(1U << qp->slot);
	if (!hca->failed && write_chain(hca, group->hash))
		mlx_fail(hca, "refused to leave a multicast group");
}

void mlx_detach_multicast(struct ib_qp *verbs, const struct ib_gid *mgid)
{
	const struct mlx_qp *qp = verbs->driver_data;
	struct mlx_group *group = find_group(qp->hca, mgid);

	if (group)
		leave(qp, group);
}

void mlx_leave_all_groups(struct mlx_qp *qp)
{
	for (unsigned int i = 0; i < MLX_GROUPS; i++)
		leave(qp, &qp->hca->groups[i]);
}
