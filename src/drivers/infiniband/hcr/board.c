/* The board id (PSID), by which the vendor knows which firmware fits a card. */
#include "card.h"

#define TOPSPIN_SIGNATURE 0x5ad

int mlx_query_board(struct mlx *hca)
{
	const struct mlxprm_query_adapter_st *adapter = hca->reply;
	int rc = mlx_command(hca, MLX_QUERY_ADAPTER, 0);

	if (rc)
		return hca->status ? 0 : rc;

	bool by_topspin = prm_get(adapter, MLX_ADAPTER_FIRST_SIGNATURE) == TOPSPIN_SIGNATURE &&
			  prm_get(adapter, MLX_ADAPTER_LAST_SIGNATURE) == TOPSPIN_SIGNATURE;
	const uint8_t *text = by_topspin ? prm_part(adapter, MLX_ADAPTER_TOPSPIN_ID)
					 : prm_part(adapter, MLX_ADAPTER_PSID);

	for (size_t i = 0; i < sizeof(hca->device.board_id) - 1; i++) {
		/* Mellanox's comes with the bytes of each dword reversed. */
		uint8_t letter = text[by_topspin ? i : i ^ 3];

		hca->device.board_id[i] = letter >= ' ' && letter <= '~' ? letter : 0;
	}
	return 0;
}
