/* The command queue: slots, their chains of mailboxes, and the wait for an answer. */
#include <ipxe/string.h>
#include "card.h"

#define SLOT_TYPE_PCI 7
#define MOST_SLOTS 32
#define MAILBOX_ALIGNMENT 1024
#define MAILBOX_DATA_BYTES 512
#define CHAIN_BYTES \
	((MLX5_LONGEST_MESSAGE - MLX5_HEADER_BYTES) / MAILBOX_DATA_BYTES * MAILBOX_ALIGNMENT)

/* iPXE allows every command 10 s, and Linux 60. Ours wait long only if that holds up no one. */
#define TIMEOUT_MS 10000
#define SLOW_TIMEOUT_MS 60000
#define YIELD_AFTER_MS 5
#define FIRST_HEALTH_CHECK_MS 2000 /* as in Linux: what shows before may be from its last life */

#define REGISTER_WRITE 0
#define REGISTER_READ 1

/* A command may wait for pages, so MANAGE_PAGES has a slot of its own: the last, as in Linux. */
enum chain {
	CHAIN_INPUT,
	CHAIN_OUTPUT,
	CHAIN_PAGES_INPUT,
	CHAIN_PAGES_OUTPUT,
	CHAINS
};

struct request {
	enum mlx5_opcode opcode;
	struct mlx5_cmd_queue_entry *slot;
	enum chain input, output;
	struct ib_wait wait;
};

static const char status_texts[] =
	"\001internal error\0\002unknown command\0\003bad parameter\0\004bad system state\0"
	"\005bad resource\0\006resource busy\0\010limit exceeded\0\011bad resource state\0"
	"\012bad index\0\017no resources\0\020bad QP state\0\060MAD discarded\0\100bad size\0"
	"\120bad input length\0\121bad output length\0";
static const char delivery_texts[] =
	"\001bad signature\0\002bad token\0\003bad block number\0\004misaligned output\0"
	"\005misaligned input\0\006internal error\0\007bad input length\0\010bad output length\0"
	"\011reserved bits set\0\020bad type\0";

static const char *name_of(enum mlx5_opcode opcode)
{
#define NAME(name, code) \
	case code:       \
		return #name;
	switch (opcode) {
		MLX5_COMMANDS(NAME)
	}
	return "a command";
}

int mlx5_open_commands(struct mlx5 *hca)
{
	struct mlx5_commands *commands = &hca->commands;
	unsigned int log_slots = mlx5_read(hca, MLX5_SEG_LOG_CMDQ_SIZE);
	unsigned int log_stride = mlx5_read(hca, MLX5_SEG_LOG_CMDQ_STRIDE);

	if (!log_slots || 1U << log_slots > MOST_SLOTS ||
	    1U << log_stride < sizeof(struct mlx5_cmd_queue_entry) ||
	    1UL << log_slots << log_stride > PAGE_BYTES)
		return error_set(-ENODEV,
				 "the card asks for a command queue of %u slots of %u bytes, which "
				 "cannot be. Reflash the card.",
				 1U << log_slots, 1U << log_stride);

	int rc = ib_dma_alloc(&hca->device, &commands->memory, PAGE_BYTES + CHAINS * CHAIN_BYTES);

	if (rc)
		return rc;
	commands->log_stride = log_stride;
	commands->last_slot = (1U << log_slots) - 1;
	commands->running = 0;
	hca->used = true;
	hca->next_health_check = deadline_in_ms(FIRST_HEALTH_CHECK_MS);
	/* The second write also chooses the full interface, whose code is 0. */
	mlx5_write_dword(hca, MLX5_SEG_CMDQ_ADDR_HIGH, commands->memory.bus >> 32);
	mlx5_write_dword(hca, MLX5_SEG_CMDQ_ADDR_LOW, commands->memory.bus);
	return 0;
}

void *mlx5_prepare(struct mlx5 *hca, enum mlx5_opcode opcode, uint16_t op_mod)
{
	struct mlx5_mbox *header = memset(hca->commands.message, 0, MLX5_LONGEST_MESSAGE);

	prm_set(header, MLX5_MBOX_OPCODE, opcode);
	prm_set(header, MLX5_MBOX_OP_MOD, op_mod);
	return header;
}

/* Of the mailbox that holds this byte of a message. */
static size_t mailbox_offset(enum chain chain, size_t at)
{
	return PAGE_BYTES + chain * CHAIN_BYTES +
	       (at - MLX5_HEADER_BYTES) / MAILBOX_DATA_BYTES * MAILBOX_ALIGNMENT;
}

static struct mlx5_cmd_if_box *mailbox(struct mlx5_commands *commands, enum chain chain, size_t at)
{
	return (void *)((uint8_t *)commands->memory.cpu + mailbox_offset(chain, at));
}

/* Returns its address, or 0 if the slot has room for all. `message` is NULL for an output. */
static uint64_t build_chain(struct mlx5_commands *commands, enum chain chain, const void *message,
			    size_t bytes)
{
	uint64_t first = commands->memory.bus + mailbox_offset(chain, MLX5_HEADER_BYTES);
	uint32_t number = 0;

	for (size_t at = MLX5_HEADER_BYTES; at < bytes; at += MAILBOX_DATA_BYTES) {
		struct mlx5_cmd_if_box *box = memset(mailbox(commands, chain, at), 0, sizeof(*box));

		if (message)
			memcpy(prm_part(box, MLX5_BOX_DATA), (const uint8_t *)message + at,
			       MIN(bytes - at, MAILBOX_DATA_BYTES));
		prm_set(box, MLX5_BOX_BLOCK_NUMBER, number++);
		prm_set(box, MLX5_BOX_TOKEN, commands->token);
		if (at + MAILBOX_DATA_BYTES < bytes)
			prm_set64(box, MLX5_BOX_NEXT, first + (uint64_t)number * MAILBOX_ALIGNMENT);
	}
	return number ? first : 0;
}

/* As in Linux, the slot is signed and the mailboxes are not. */
static void post(struct mlx5 *hca, struct request *request, size_t input_bytes, size_t output_bytes)
{
	struct mlx5_commands *commands = &hca->commands;
	bool for_pages = request->opcode == MLX5_MANAGE_PAGES;
	size_t number = for_pages ? commands->last_slot : 0;
	struct mlx5_cmd_queue_entry entry = { 0 };
	uint8_t signature = 0xff;

	request->slot =
		(void *)((uint8_t *)commands->memory.cpu + (number << commands->log_stride));
	request->input = for_pages ? CHAIN_PAGES_INPUT : CHAIN_INPUT;
	request->output = for_pages ? CHAIN_PAGES_OUTPUT : CHAIN_OUTPUT;
	commands->token = commands->token % UINT8_MAX + 1;
	prm_set(&entry, MLX5_SLOT_TYPE, SLOT_TYPE_PCI);
	prm_set(&entry, MLX5_SLOT_INPUT_LENGTH, input_bytes);
	prm_set64(&entry, MLX5_SLOT_INPUT_MAILBOX,
		  build_chain(commands, request->input, commands->message, input_bytes));
	memcpy(prm_part(&entry, MLX5_SLOT_INPUT), commands->message, MLX5_HEADER_BYTES);
	prm_set(&entry, MLX5_SLOT_OUTPUT_LENGTH, output_bytes);
	prm_set64(&entry, MLX5_SLOT_OUTPUT_MAILBOX,
		  build_chain(commands, request->output, NULL, output_bytes));
	prm_set(&entry, MLX5_SLOT_TOKEN, commands->token);
	prm_set(&entry, MLX5_SLOT_OWNERSHIP, 1);
	for (size_t i = 0; i < sizeof(entry); i++)
		signature ^= ((const uint8_t *)&entry)[i];
	prm_set(&entry, MLX5_SLOT_SIGNATURE, signature);
	*request->slot = entry;
	commands->running++;
	dma_write_barrier();
	mlx5_write_dword(hca, MLX5_SEG_COMMAND_DOORBELL, 1U << number);
}

static bool is_answered(const struct request *request)
{
	const volatile be32 *dwords = request->slot->dw;

	return !prm_extract(be32_to_cpu(dwords[prm_offset(MLX5_SLOT_OWNERSHIP) / 4]),
			    MLX5_SLOT_OWNERSHIP);
}

/* Unless this gives 0 the card is failed: it still owns the slot, and only a reset ends that. */
static int await_answer(struct mlx5 *hca, struct request *request)
{
	uint64_t timeout_ms = hca->starting ? SLOW_TIMEOUT_MS : TIMEOUT_MS;

	while (!hca->failed) {
		/* The time comes first: a machine that was paused gets one more look. */
		uint64_t waited_us = time_now_us() - request->wait.began_us;

		if (is_answered(request)) {
			hca->commands.running--;
			dma_read_barrier();
			return 0;
		}
		if (waited_us > timeout_ms * 1000)
			mlx5_fail(hca, "stopped answering commands");
		mlx5_check_health(hca);
		if (request->opcode != MLX5_MANAGE_PAGES)
			mlx5_take_events(hca);
		if (ib_waited_ms(&hca->device, &request->wait) < YIELD_AFTER_MS) {
			delay_us(2 + waited_us / 16);
			continue;
		}
		ib_pause(hca->starting);
		if (hca->starting && ib_start_is_called_off(&hca->device)) {
			mlx5_fail(hca, "was stopped");
			return -ECANCELED;
		}
	}
	ib_command_failed(&hca->device, "%s: no answer", request->wait.object);
	return error_set(
		-ETIMEDOUT,
		"the card did not finish %s: it %s. Switch the machine off and on; if that "
		"does not help, reseat or replace the card.",
		request->wait.object, hca->failed);
}

static void fetch_reply(struct mlx5_commands *commands, const struct request *request, size_t bytes)
{
	uint8_t *message = (uint8_t *)commands->message;

	memcpy(message, prm_part(request->slot, MLX5_SLOT_OUTPUT), MLX5_HEADER_BYTES);
	for (size_t at = MLX5_HEADER_BYTES; at < bytes; at += MAILBOX_DATA_BYTES)
		memcpy(message + at,
		       prm_part(mailbox(commands, request->output, at), MLX5_BOX_DATA),
		       MIN(bytes - at, MAILBOX_DATA_BYTES));
}

static int check_delivery(struct mlx5 *hca, const struct request *request)
{
	unsigned int code = prm_get(request->slot, MLX5_SLOT_STATUS);
	const char *text = prm_text_of(delivery_texts, code, "error");

	if (!code)
		return 0;
	ib_command_failed(&hca->device, "%s: not delivered: %s (0x%02x)", request->wait.object,
			  text, code);
	return error_set(-EIO, "the card could not read %s: %s (delivery status 0x%02x).",
			 request->wait.object, text, code);
}

static int execute(struct mlx5 *hca, size_t input_bytes, size_t output_bytes, bool may_refuse)
{
	struct mlx5_commands *commands = &hca->commands;
	const struct mlx5_mbox *header = (void *)commands->message;
	struct request request = { .opcode = prm_get(header, MLX5_MBOX_OPCODE) };
	const char *name = name_of(request.opcode);

	ASSERT(input_bytes <= MLX5_LONGEST_MESSAGE && output_bytes <= MLX5_LONGEST_MESSAGE);
	commands->status = 0;
	if (hca->failed)
		return error_set(-EIO, "the card %s, and needs a reset.", hca->failed);
	/* Beforehand, in case it takes the machine down. */
	ib_debug(&hca->device, "%s 0x%x ...", name, prm_get(header, MLX5_MBOX_NUMBER));
	post(hca, &request, input_bytes, output_bytes);
	request.wait = (struct ib_wait){ time_now_us(), "finish", name, false };

	int rc = await_answer(hca, &request);

	commands->status = 0; /* MANAGE_PAGES may have run meanwhile */
	if (!rc)
		rc = check_delivery(hca, &request);
	if (rc)
		return rc;
	fetch_reply(commands, &request, output_bytes);
	commands->status = prm_get(header, MLX5_MBOX_STATUS);
	if (!commands->status) {
		ib_debug(&hca->device, "%s: done (%u us)", name,
			 (unsigned int)(time_now_us() - request.wait.began_us));
		return 0;
	}

	const char *text = prm_text_of(status_texts, commands->status, "error");
	uint32_t syndrome = prm_get(header, MLX5_MBOX_SYNDROME);

	(may_refuse || commands->status == MLX5_STATUS_MAD_DISCARDED
		 ? ib_debug
		 : ib_command_failed)(&hca->device, "%s: %s (status 0x%02x, syndrome 0x%x)", name,
				      text, commands->status, syndrome);
	if (may_refuse)
		return 0;
	return error_set(-EIO,
			 "the card refused %s: %s (status 0x%02x, syndrome 0x%x). Newer firmware "
			 "may help.",
			 name, text, commands->status, syndrome);
}

int mlx5_run(struct mlx5 *hca, size_t input_bytes, size_t output_bytes)
{
	return execute(hca, input_bytes, output_bytes, false);
}

int mlx5_try(struct mlx5 *hca, size_t input_bytes, size_t output_bytes)
{
	return execute(hca, input_bytes, output_bytes, true);
}

static int access_register(struct mlx5 *hca, unsigned int how, enum mlx5_register id,
			   const void *data, size_t bytes)
{
	struct mlx5_access_register *access = mlx5_prepare(hca, MLX5_ACCESS_REG, how);

	prm_set(access, MLX5_REGISTER_ID, id);
	memcpy(access + 1, data, bytes);
	return mlx5_run(hca, sizeof(*access) + bytes, sizeof(*access) + bytes);
}

int mlx5_read_register(struct mlx5 *hca, enum mlx5_register id, void *data, size_t bytes)
{
	int rc = access_register(hca, REGISTER_READ, id, data, bytes);

	if (!rc)
		memcpy(data, mlx5_after_header(hca), bytes);
	return rc;
}

int mlx5_write_register(struct mlx5 *hca, enum mlx5_register id, const void *data, size_t bytes)
{
	return access_register(hca, REGISTER_WRITE, id, data, bytes);
}
