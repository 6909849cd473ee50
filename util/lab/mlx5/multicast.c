/* Multicast groups. Firmware keeps the table, so it is only a list here. */
#include "mlx5/card.h"

enum {
	GID_BYTES = 16
};

struct lab_mlx5_attachment {
	struct lab_mlx5_attachment *next;
	struct lab_mlx5_qp *qp;
	uint8_t gid[GID_BYTES];
};

size_t lab_mlx5_list_group(struct lab_hca *hca, const uint8_t *gid,
			   struct lab_group_member *members)
{
	size_t count = 0;

	for (const struct lab_mlx5_attachment *each = card_of(hca)->session.attachments; each;
	     each = each->next)
		if (memcmp(each->gid, gid, GID_BYTES) == 0)
			members[count++] = (struct lab_group_member){
				.qp = &each->qp->core, .blocks_loopback = each->qp->blocks_loopback
			};
	return count;
}

static struct lab_mlx5_attachment **link_to(struct lab_hca *hca, const struct lab_mlx5_qp *qp,
					    const uint8_t *gid)
{
	struct lab_mlx5_attachment **link = &card_of(hca)->session.attachments;

	while (*link && ((*link)->qp != qp || memcmp((*link)->gid, gid, GID_BYTES) != 0))
		link = &(*link)->next;
	return link;
}

uint8_t lab_mlx5_attach(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	struct lab_mlx5_qp *qp =
		lab_mlx5_named(hca, command, KIND_QP, get(command->in, COMMAND_NUMBER), NULL);
	const uint8_t *gid = command->in + COMMAND_HEADER;
	struct lab_mlx5_attachment **link = link_to(hca, qp, gid);
	struct lab_group_member members[MAX_GROUP_MEMBERS];

	if (!qp)
		return STATUS_BAD_RESOURCE;
	if (qp->service != SERVICE_UD || gid[0] != 0xff)
		return lab_mlx5_invalid(hca, command, "a QP that is not UD, or a unicast GID");
	if (*link)
		return STATUS_OK;
	if (lab_mlx5_list_group(hca, gid, members) == MAX_GROUP_MEMBERS)
		return STATUS_LIMIT;
	*link = lab_hca_alloc(sizeof(**link));
	(*link)->qp = qp;
	memcpy((*link)->gid, gid, GID_BYTES);
	qp->object.users++;
	return STATUS_OK;
}

static void unlink_attachment(struct lab_mlx5_attachment **link)
{
	struct lab_mlx5_attachment *attachment = *link;

	*link = attachment->next;
	attachment->qp->object.users--;
	free(attachment);
}

uint8_t lab_mlx5_detach(struct lab_hca *hca, struct lab_mlx5_command *command)
{
	const struct lab_mlx5_qp *qp =
		lab_mlx5_named(hca, command, KIND_QP, get(command->in, COMMAND_NUMBER), NULL);
	struct lab_mlx5_attachment **link = link_to(hca, qp, command->in + COMMAND_HEADER);

	if (!*link)
		return STATUS_BAD_RESOURCE;
	unlink_attachment(link);
	return STATUS_OK;
}

void lab_mlx5_attachments_free(struct lab_hca *hca)
{
	while (card_of(hca)->session.attachments)
		unlink_attachment(&card_of(hca)->session.attachments);
}
