/* What firmware holds for us. One list has all of it, so that a halt can give it back in order. */
#include <ipxe/string.h>
#include "card.h"

void mlx5_hold(struct mlx5 *hca, struct mlx5_object *object, enum mlx5_opcode release,
	       uint32_t number)
{
	object->release = release;
	object->number = number;
	list_append(&hca->objects, &object->link);
}

int mlx5_create(struct mlx5 *hca, size_t input_bytes, struct mlx5_object *object,
		enum mlx5_opcode release)
{
	const struct mlx5_mbox *reply = mlx5_reply(hca);
	int rc = mlx5_run(hca, input_bytes, sizeof(*reply));

	if (!rc)
		mlx5_hold(hca, object, release, prm_get(reply, MLX5_MBOX_NUMBER));
	return rc;
}

int mlx5_create_queue(struct mlx5 *hca, size_t fixed_bytes, uint64_t bus, size_t queue_bytes,
		      struct mlx5_object *object, enum mlx5_opcode release)
{
	size_t pages = DIV_ROUND_UP(queue_bytes, PAGE_BYTES);
	size_t input_bytes = fixed_bytes + pages * sizeof(uint64_t);
	uint8_t *addresses = (uint8_t *)hca->commands.message + fixed_bytes;

	ASSERT(input_bytes <= MLX5_LONGEST_MESSAGE);
	for (size_t i = 0; i < pages; i++)
		store_be64(addresses + i * sizeof(uint64_t), bus + i * PAGE_BYTES);
	return mlx5_create(hca, input_bytes, object, release);
}

void mlx5_release(struct mlx5 *hca, struct mlx5_object *object)
{
	enum mlx5_opcode release = object->release;
	size_t input_bytes = MLX5_HEADER_BYTES;

	if (!release)
		return;
	/* First, so that the EQ is not polled while it goes. */
	object->release = 0;
	list_remove(&object->link);
	if (hca->failed)
		return;

	struct mlx5_mbox *header = mlx5_prepare(hca, release, 0);

	prm_set(header, MLX5_MBOX_NUMBER, object->number);
	if (release == MLX5_DETACH_FROM_MCG) {
		struct mlx5_mcg_in *input = (void *)header;

		memcpy(prm_part(input, MLX5_MCG_GID),
		       &container_of(object, struct mlx5_membership, object)->mgid,
		       sizeof(struct ib_gid));
		input_bytes = sizeof(*input);
	}
	if (mlx5_run(hca, input_bytes, MLX5_HEADER_BYTES))
		mlx5_fail(hca, "refused to release a resource");
}
