/* The order of bring-up and tear-down, which is Linux's. */
#include <ipxe/format.h>
#include "card.h"

#define COMMAND_INTERFACE 5
#define START_TIMEOUT_MS 120000
#define INTERFACE_STEP 1
#define INIT_HCA_BYTES 0x20
#define HOST_IS_BIG_ENDIAN 0x80

static int explain_no_start(const struct mlx5 *hca)
{
	if (mlx5_is_off_the_bus(hca))
		return error_set(-EIO, "the card's registers cannot be reached. Check \"Above 4G "
				       "decoding\" in the machine's setup, or try another slot.");
	return error_set(
		-ETIMEDOUT,
		"the card's firmware does not start. Switch the machine off and on; if that "
		"does not help, check the card's auxiliary power and cooling, or reflash it.");
}

int mlx5_await_firmware(struct mlx5 *hca)
{
	struct ib_wait wait = { time_now_us(), "start", "its firmware", false };

	while (mlx5_read(hca, MLX5_SEG_INITIALIZING)) {
		if (ib_waited_ms(&hca->device, &wait) > START_TIMEOUT_MS)
			return explain_no_start(hca);
		ib_pause(true);
		if (ib_start_is_called_off(&hca->device))
			return -ECANCELED;
	}
	return 0;
}

static int check_version(struct mlx5 *hca)
{
	unsigned int interface = mlx5_read(hca, MLX5_SEG_CMD_INTERFACE_REV);

	format(hca->device.firmware_version, sizeof(hca->device.firmware_version), "%u.%u.%04u",
	       mlx5_read(hca, MLX5_SEG_FW_REV_MAJOR), mlx5_read(hca, MLX5_SEG_FW_REV_MINOR),
	       mlx5_read(hca, MLX5_SEG_FW_REV_SUBMINOR));
	if (interface != COMMAND_INTERFACE)
		return error_set(-ENODEV,
				 "the card's firmware has command interface %u, and ibboot knows "
				 "only %u. Burn other firmware with mstflint.",
				 interface, COMMAND_INTERFACE);
	return 0;
}

static int connect(struct mlx5 *hca)
{
	return pci_enable(hca->pci) ?: mlx5_open_commands(hca);
}

/* Its number is 0, which means this very function, as it means a graceful TEARDOWN_HCA below. */
static int enable(struct mlx5 *hca)
{
	mlx5_prepare(hca, MLX5_ENABLE_HCA, 0);

	int rc = mlx5_run(hca, MLX5_HEADER_BYTES, MLX5_HEADER_BYTES);

	if (!rc)
		mlx5_hold(hca, &hca->enabled, MLX5_DISABLE_HCA, 0);
	return rc;
}

/* Firmware that does not know the question has only step 0, which serves us as well. */
static int choose_interface_step(struct mlx5 *hca)
{
	struct mlx5_issi *issi = mlx5_prepare(hca, MLX5_QUERY_ISSI, 0);
	int rc = mlx5_try(hca, MLX5_HEADER_BYTES, sizeof(*issi));

	if (rc || hca->commands.status)
		return rc;

	uint32_t offered = prm_get(issi, MLX5_ISSI_SUPPORTED);

	if (offered & 1 << INTERFACE_STEP) {
		issi = mlx5_prepare(hca, MLX5_SET_ISSI, 0);
		prm_set(issi, MLX5_ISSI_CURRENT, INTERFACE_STEP);
		return mlx5_run(hca, MLX5_HEADER_BYTES, MLX5_HEADER_BYTES);
	}
	if (offered && !(offered & 1))
		return error_set(
			-ENODEV,
			"the card's firmware offers only newer interface steps (0x%x) than "
			"ibboot knows.",
			offered);
	return 0;
}

static int lend_boot_pages(struct mlx5 *hca)
{
	return mlx5_lend_wanted_pages(hca, MLX5_PAGES_BOOT);
}

/* It matters only to atomic operations, and most other drivers never say. */
static int tell_byte_order(struct mlx5 *hca)
{
	uint8_t order[16] = { __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? HOST_IS_BIG_ENDIAN : 0 };
	int rc = mlx5_write_register(hca, MLX5_REG_HOST_ENDIANNESS, order, sizeof(order));

	return hca->commands.status ? 0 : rc;
}

static int initialise(struct mlx5 *hca)
{
	int rc = mlx5_lend_wanted_pages(hca, MLX5_PAGES_INIT);

	if (rc)
		return rc;
	mlx5_prepare(hca, MLX5_INIT_HCA, 0);
	rc = mlx5_run(hca, INIT_HCA_BYTES, MLX5_HEADER_BYTES);
	if (rc)
		return rc;
	mlx5_hold(hca, &hca->initialised, MLX5_TEARDOWN_HCA, 0);
	/* Until there is an EQ, firmware has no other way to ask. */
	return mlx5_lend_wanted_pages(hca, MLX5_PAGES_REGULAR);
}

static int allocate_doorbells(struct mlx5 *hca)
{
	mlx5_prepare(hca, MLX5_ALLOC_UAR, 0);

	int rc = mlx5_create(hca, MLX5_HEADER_BYTES, &hca->uar, MLX5_DEALLOC_UAR);

	if (!rc && hca->uar.number >= hca->bar.size / PAGE_BYTES)
		return error_set(-ENODEV,
				 "the card gave doorbell page %u, which lies outside its BAR.",
				 hca->uar.number);
	return rc;
}

static int register_memory(struct mlx5 *hca)
{
	return mlx5_open_domain(hca, &hca->domain);
}

int mlx5_start_firmware(struct mlx5 *hca)
{
	static int (*const steps[])(struct mlx5 * hca) = {
		mlx5_await_firmware,
		check_version,
		connect,
		mlx5_await_firmware,
		enable,
		choose_interface_step,
		lend_boot_pages,
		tell_byte_order,
		mlx5_choose_capabilities,
		initialise,
		mlx5_learn_limits,
		allocate_doorbells,
		mlx5_start_events,
		register_memory,
		mlx5_learn_node,
	};
	int rc = 0;

	for (size_t i = 0; i < ARRAY_SIZE(steps) && !rc; i++)
		rc = steps[i](hca);
	if (!rc && hca->failed)
		return error_set(-EIO, "the card %s.", hca->failed);
	return rc;
}

void mlx5_stop_firmware(struct mlx5 *hca)
{
	struct mlx5_object *object;

	mlx5_restore_description(hca);
	while ((object = list_last(&hca->objects, struct mlx5_object, link))) {
		if (object == &hca->enabled)
			mlx5_take_all_pages(hca);
		mlx5_release(hca, object);
	}
}
